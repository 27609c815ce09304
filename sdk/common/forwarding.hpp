// The name under which a node passes its clients' calls on to other nodes.
#pragma once

#include <keel/services/guarding.hpp>

#include "common/ip_text.hpp"

namespace keel {

/// The user that the cluster's secret stands for.
inline constexpr std::string_view node_user_name = "keel-node";

/// A node without users lets anyone in, so a node with users must not take its word for a client.
inline constexpr std::string_view open_node_name = "keel-node-open";

inline Credentials forwarding_credentials(const Guard& guard) {
  Credentials credentials = guard.node_credentials();
  if (!guard.has_users()) credentials.user = open_node_name;
  return credentials;
}

/// For a change that a node makes for a client. The name becomes "keel-node/ADDRESS USER", which
/// the signature covers, so the other node's audit log can name the client.
inline Credentials forwarding_credentials(const Guard& guard, const Caller& client) {
  Credentials credentials = forwarding_credentials(guard);
  if (guard.has_users())
    credentials.user.append("/" + ip_text(client.address) + " ").append(guard.name_of(client));
  return credentials;
}

/// What such a name says of the client, for `Caller::forwarded_for`. Empty for any other name.
inline std::string forwarded_client(std::string_view name) {
  const std::size_t slash = name.find('/');
  return slash == std::string_view::npos ? "" : std::string{name.substr(slash + 1)};
}

}  // namespace keel
