// What a configuration asks of the node's certificates.
#pragma once

#include <keel/result.hpp>
#include <keel/tls.hpp>
#include <string>
#include <vector>

#include "node/plan.hpp"

namespace keel::node {

/// The check, the start and each reload all judge a certificate by this, so that they agree.
struct CertificateUses {
  /// Plugins are not started for a check, so this goes by the names of their settings.
  static CertificateUses of(const Plan& plan);

  /// Fails if these files are unfit for one of their uses.
  Status check(const TlsFiles& files, const TlsPem& pem) const;
  /// One for each of `likely_hosts` that the node's own certificate lacks.
  std::vector<std::string> warnings(const TlsPem& pem) const;

  /// The path of `certificate` under [tls].
  std::string own;
  /// Other nodes are told to dial these.
  std::vector<std::string> hosts = {};
  /// It listens on these, but other nodes' files may give it another name.
  std::vector<std::string> likely_hosts = {};
  /// Its certificate is empty unless the node presents one to etcd.
  TlsFiles for_etcd = {};
};

}  // namespace keel::node
