#include "failover/etcd_options.hpp"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "security/tls_settings.hpp"

namespace keel::replication {
namespace {

/// It also takes a URL as etcd prints it.
Result<EtcdMember> parse_etcd_member(std::string_view entry) {
  const std::string lowered = absl::AsciiStrToLower(absl::StripAsciiWhitespace(std::string{entry}));
  std::string_view text = lowered;
  const bool uses_tls = text.starts_with("https://");
  if (uses_tls || text.starts_with("http://")) text.remove_prefix(text.find('/') + 2);
  if (text.ends_with('/')) text.remove_suffix(1);
  Result<Address> address = Address::parse(text);
  if (!address) return Error{Cause::invalid_argument, "etcd: " + address.error().message};
  return EtcdMember{std::move(*address), uses_tls};
}

TlsFiles etcd_files_of(Host host) {
  return {std::string{host.find_text("etcd_certificate").value_or("")},
          std::string{host.find_text("etcd_private_key").value_or("")},
          std::string{host.find_text("etcd_ca").value_or("")}};
}

bool any_uses_tls(const EtcdOptions& options) {
  return std::ranges::any_of(options.members, &EtcdMember::uses_tls);
}

/// All but `tls`.
Result<EtcdOptions> read_etcd_settings(Host host) {
  EtcdOptions options;
  options.user = host.find_text("etcd_user").value_or("");
  options.password = host.find_text("etcd_password").value_or("");
  for (const std::string_view text : host.texts("etcd")) {
    Result<EtcdMember> member = parse_etcd_member(text);
    if (!member) return member.error();
    options.members.push_back(std::move(*member));
  }
  const TlsFiles files = etcd_files_of(host);
  const auto mistake = [](const char* message) { return Error{Cause::invalid_argument, message}; };
  if (options.members.empty())
    return mistake(R"(etcd is empty. List its members, as in ["10.0.0.5:2379"].)");
  if (options.user.empty() != options.password.empty())
    return mistake("set both etcd_user and etcd_password, or neither.");
  if (files.certificate.empty() != files.private_key.empty())
    return mistake("set both etcd_certificate and etcd_private_key, or neither.");
  if (files != TlsFiles{} && !any_uses_tls(options)) {
    return mistake(
        "etcd_ca or etcd_certificate is set, but no member uses TLS. Write each entry of etcd as "
        R"("https://10.0.0.5:2379".)");
  }
  return options;
}

Error blame_etcd_files(const Error& error) { return {error.cause, "for etcd, " + error.message}; }

}  // namespace

Status check_etcd_settings(Host host) {
  if (const Result<EtcdOptions> options = read_etcd_settings(host); !options)
    return options.error();
  const Result<TlsPem> pem = security::read_usable(etcd_files_of(host));
  return pem ? Status{} : blame_etcd_files(pem.error());
}

Result<EtcdOptions> read_etcd_options(Host host, const NodeTls& node) {
  Result<EtcdOptions> options = read_etcd_settings(host);
  if (!options || !any_uses_tls(*options)) return options;
  const TlsFiles own = etcd_files_of(host);
  TlsFiles files = own.certificate.empty() ? node.files : own;
  files.ca = own.ca.empty() ? node.files.ca : own.ca;
  Result<TlsSource> source = node.watch(files);
  if (!source) return blame_etcd_files(source.error());
  options->tls = std::move(*source);
  return options;
}

}  // namespace keel::replication
