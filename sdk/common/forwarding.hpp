// The name under which a node passes its clients' calls on to other nodes.
#pragma once

#include <keel/services/guarding.hpp>

namespace keel {

/// A node without users lets anyone in, so a node with users must not take its word for a client.
inline constexpr std::string_view open_node_name = "keel-node-open";

inline Credentials forwarding_credentials(const Guard& guard) {
  Credentials credentials = guard.node_credentials();
  if (!guard.has_users()) credentials.user = open_node_name;
  return credentials;
}

}  // namespace keel
