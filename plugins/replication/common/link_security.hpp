#pragma once

#include <keel/replication.hpp>
#include <string>
#include <vector>

#include "security/tls.hpp"

namespace keel::replication {

/// How replicas prove themselves to each other.
struct LinkSecurity {
  explicit LinkSecurity(const ReplicationContext& context)
      : mode(context.tls.mode),
        dialler(security::provider_of(context.tls.source, security::TlsRole::node)),
        listener(security::provider_of(context.tls.source, security::TlsRole::replica_port)) {
    for (const std::string& secret : {context.secret, context.second_secret}) {
      if (!secret.empty()) secrets.push_back(secret);
    }
  }

  NodeTlsMode mode;
  /// Neither may be called in the mode `off`.
  security::TlsProvider dialler;
  security::TlsProvider listener;
  /// A dialler signs with the first, and a proof with any of them is accepted.
  std::vector<std::string> secrets;
};

}  // namespace keel::replication
