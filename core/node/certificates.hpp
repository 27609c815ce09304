// The certificates, keys and authorities that a node and its plugins use.
#pragma once

#include <deque>
#include <keel/host.hpp>
#include <keel/services/inventory.hpp>
#include <keel/tls.hpp>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "node/certificate_uses.hpp"
#include "node/plan.hpp"

namespace keel::node {

/// Reads the files for every port and link, so that all of them take over a renewal together.
///
/// Ownership: it outlives the plugins.
/// Threading: any thread, with one `reload` at a time.
class Certificates {
 public:
  /// What one `reload` has done.
  struct Reloaded {
    std::set<std::string> renewed_files;
    bool has_refusal = false;
  };

  explicit Certificates(Host host) : host_(host) {}

  /// Reads what the [tls] table names. Call it first, and once.
  Result<NodeTls> load(const Plan& plan);

  /// Fails if the node has a certificate, and that does not name the host which it advertises.
  Status check_advertised(std::string_view host) const;

  /// Reads all files again. It logs each change, and why it keeps what it had. Other nodes dial
  /// this one at `own_hosts`, so its certificate must go on naming those.
  Reloaded reload(const std::vector<std::string>& own_hosts);

  /// One entry for each file.
  std::vector<CertificateExpiry> expiries() const;

 private:
  struct Watched {
    const TlsFiles files;
    /// These are the files under [tls] that other nodes verify.
    const bool is_of_node;
    std::shared_ptr<const TlsPem> pem;
  };

  Result<TlsSource> watch(const TlsFiles& files, bool is_of_node);
  Status renew(Watched& watched, const std::vector<std::string>& own_hosts);

  Host host_;
  CertificateUses uses_;
  /// It is never held while a file is read, because network threads take it.
  mutable std::mutex mutex_;
  std::deque<Watched> watched_;
};

/// For `keel config check`. It fails if [tls] is unusable, or if a certificate that the plan names
/// has expired. Otherwise it gives a warning for each that will expire soon, or that may lack a
/// host.
Result<std::vector<std::string>> check_certificates(const Plan& plan, TimeMs now);

}  // namespace keel::node
