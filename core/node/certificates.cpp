#include "node/certificates.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include "security/certificate.hpp"
#include "security/tls_settings.hpp"

namespace keel::node {
namespace {

std::string path_in(const kernel::Settings& table, std::string_view setting) {
  return std::string{table.text(setting).value_or("")};
}

TlsFiles node_files_in(const kernel::Settings& table) {
  return {path_in(table, "certificate"), path_in(table, "private_key"), path_in(table, "ca")};
}

NodeTlsMode mode_in(const kernel::Settings& table) {
  const std::optional<std::string_view> name = table.text("between_nodes");
  if (name == "accept") return NodeTlsMode::accept;
  return name == "use" ? NodeTlsMode::use : NodeTlsMode::require;
}

Result<TlsPem> read_checked(const TlsFiles& files, bool is_of_node, const CertificateUses& uses) {
  Result<TlsPem> pem = security::read_usable(files);
  if (!pem) return pem;
  Status fit = is_of_node ? security::check_node_certificate(files, *pem) : Status{};
  if (fit) fit = uses.check(files, *pem);
  if (!fit) return fit.error();
  return pem;
}

Error blame_tls_table(const Error& error) { return {error.cause, "[tls]: " + error.message}; }

std::string expiry_advice(const CertificateExpiry& certificate, TimeMs now) {
  return security::describe_expiry(certificate, now) +
         ". Replace or remove it there, and send SIGHUP to the nodes that use the file.";
}

/// Leaves empty what is as it was.
TlsPem changed_parts(const TlsPem& old, const TlsPem& fresh) {
  return {.chain = fresh.chain == old.chain ? "" : fresh.chain,
          .authorities = fresh.authorities == old.authorities ? "" : fresh.authorities};
}

/// Plugins are not started for a check, so their files are found by the names of their settings.
std::set<std::string> certificate_files_in(const Plan& plan) {
  std::set<std::string> paths{path_in(plan.tls, "certificate"), path_in(plan.tls, "ca"),
                              path_in(plan.tls, "client_ca")};
  for (const PlannedPlugin& planned : plan.plugins) {
    for (const keel_setting& setting : planned.plugin->settings()) {
      const std::string_view name = setting.name;
      if (setting.type == KEEL_SETTING_TEXT &&
          (name.ends_with("certificate") || name.ends_with("_ca"))) {
        paths.insert(path_in(planned.settings, name));
      }
    }
  }
  return paths;
}

}  // namespace

Result<NodeTls> Certificates::load(const Plan& plan) {
  const kernel::Settings& table = plan.tls;
  uses_ = CertificateUses::of(plan);
  NodeTls tls{.files = node_files_in(table),
              .client_ca = path_in(table, "client_ca"),
              .watch = [this](const TlsFiles& files) { return watch(files, false); }};
  if (tls.files.certificate.empty()) return tls;
  Result<TlsSource> source = watch(tls.files, /*is_of_node=*/true);
  if (!source) return blame_tls_table(source.error());
  tls.source = std::move(*source);
  tls.mode = mode_in(table);
  for (const std::string& warning : uses_.warnings(*tls.source())) host_.warn(warning);
  return tls;
}

Status Certificates::check_advertised(std::string_view host) const {
  const std::scoped_lock lock{mutex_};
  const auto own = std::ranges::find(watched_, true, &Watched::is_of_node);
  if (own == watched_.end() || host.empty()) return {};
  const Status named =
      CertificateUses{.own = uses_.own, .hosts = {std::string{host}}}.check(own->files, *own->pem);
  return named ? named : blame_tls_table(named.error());
}

Result<TlsSource> Certificates::watch(const TlsFiles& files, bool is_of_node) {
  Result<TlsPem> pem = read_checked(files, is_of_node, uses_);
  if (!pem) return pem.error();
  // An expired certificate does not stop the node, because many clients verify none.
  const std::vector<CertificateExpiry> known = expiries();
  for (const CertificateExpiry& one : security::expiries_of(files, *pem)) {
    if (one.expires - host_.now_ms() < security::expiry_warning_ms &&
        std::ranges::count(known, one.file, &CertificateExpiry::file) == 0) {
      host_.warn(expiry_advice(one, host_.now_ms()));
    }
  }
  const std::scoped_lock lock{mutex_};
  auto found = std::ranges::find(watched_, files, &Watched::files);
  if (found == watched_.end()) {
    watched_.push_back({files, is_of_node, std::make_shared<const TlsPem>(std::move(*pem))});
    found = std::prev(watched_.end());
  }
  return TlsSource{[this, watched = &*found] {
    const std::scoped_lock reading{mutex_};
    return watched->pem;
  }};
}

Status Certificates::renew(Watched& watched, const std::vector<std::string>& own_hosts) {
  Result<TlsPem> pem = read_checked(watched.files, watched.is_of_node, uses_);
  if (!pem) return pem.error();
  if (*pem == *watched.pem) return {};
  for (const std::string& host : own_hosts) {
    if (watched.is_of_node && security::names_host(*watched.pem, host) &&
        !security::names_host(*pem, host)) {
      return Error{Cause::invalid_argument,
                   fmt::format("{} no longer names {}, so other nodes would refuse it. Add that to "
                               "its subjectAltName.",
                               watched.files.certificate, host)};
    }
  }
  const TimeMs now = host_.now_ms();
  const TlsPem changed = changed_parts(*watched.pem, *pem);
  if (Status valid = security::check_valid_yet(watched.files, changed, now); !valid) return valid;
  for (const CertificateExpiry& one : security::expiries_of(watched.files, changed)) {
    if (one.expires < now) return Error{Cause::invalid_argument, expiry_advice(one, now)};
  }
  const std::scoped_lock lock{mutex_};
  watched.pem = std::make_shared<const TlsPem>(std::move(*pem));
  return {};
}

Certificates::Reloaded Certificates::reload(const std::vector<std::string>& own_hosts) {
  std::vector<Watched*> all;
  {
    const std::scoped_lock lock{mutex_};
    for (Watched& watched : watched_) all.push_back(&watched);
  }
  std::set<std::string> refusals;
  std::set<std::string> renewals;
  Reloaded outcome;
  // The node's own files come first. If they are refused, no port may take one of them either.
  std::set<std::string> refused_files;
  for (Watched* const watched : all) {
    const TlsFiles& files = watched->files;
    if (refused_files.contains(files.certificate) || refused_files.contains(files.ca)) continue;
    const std::shared_ptr<const TlsPem> old = watched->pem;
    if (const Status renewed = renew(*watched, own_hosts); !renewed) {
      refusals.insert(renewed.error().message);
      if (watched->is_of_node) refused_files = {files.certificate, files.ca};
    }
    for (const auto& one : security::expiries_of(files, changed_parts(*old, *watched->pem))) {
      renewals.insert(security::describe_expiry(one, host_.now_ms()));
      outcome.renewed_files.insert(one.file);
    }
  }
  for (const std::string& line : refusals) host_.error("keeping the old certificates: " + line);
  for (const std::string& line : renewals) host_.info("took over a renewed file: " + line);
  outcome.has_refusal = !refusals.empty();
  return outcome;
}

std::vector<CertificateExpiry> Certificates::expiries() const {
  std::unique_lock lock{mutex_};
  const std::deque<Watched> all = watched_;
  lock.unlock();
  std::vector<CertificateExpiry> firsts;
  for (const Watched& watched : all) {
    for (CertificateExpiry& one : security::expiries_of(watched.files, *watched.pem)) {
      const auto known = std::ranges::find(firsts, one.file, &CertificateExpiry::file);
      if (known == firsts.end()) {
        firsts.push_back(std::move(one));
      } else if (one.expires < known->expires) {
        *known = std::move(one);
      }
    }
  }
  return firsts;
}

Result<std::vector<std::string>> check_certificates(const Plan& plan, TimeMs now) {
  const CertificateUses uses = CertificateUses::of(plan);
  std::vector<std::string> warnings;
  if (const TlsFiles own = node_files_in(plan.tls); !own.certificate.empty()) {
    Result<TlsPem> pem = read_checked(own, /*is_of_node=*/true, uses);
    if (const Status valid = pem ? security::check_valid_yet(own, *pem, now) : pem.error(); !valid)
      return blame_tls_table(valid.error());
    warnings = uses.warnings(*pem);
    pem = security::read_tls_files({.ca = path_in(plan.tls, "client_ca")});
    if (!pem) return blame_tls_table(pem.error());
  }
  if (const auto shown = read_checked(uses.for_etcd, /*is_of_node=*/false, uses); !shown)
    return shown.error();
  for (const std::string& path : certificate_files_in(plan)) {
    const TlsFiles file{.ca = path};
    // Each plugin has judged its own settings, and one of another author's need not name a file.
    const Result<TlsPem> pem = security::read_tls_files(file);
    if (!pem) continue;
    for (const CertificateExpiry& one : security::expiries_of(file, *pem)) {
      if (one.expires < now) return Error{Cause::invalid_argument, expiry_advice(one, now)};
      if (one.expires - now < security::expiry_warning_ms)
        warnings.push_back(expiry_advice(one, now));
    }
  }
  return warnings;
}

}  // namespace keel::node
