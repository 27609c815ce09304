#include "security/tls_settings.hpp"

#include <fmt/core.h>

#include "security/certificate.hpp"

namespace keel::security {
namespace {

TlsFiles own_files_of(Host host) {
  return {std::string{host.find_text("certificate").value_or("")},
          std::string{host.find_text("private_key").value_or("")}};
}

}  // namespace

Result<TlsPem> read_usable(const TlsFiles& files) {
  Result<TlsPem> pem = read_tls_files(files);
  if (!pem || pem->chain.empty()) return pem;
  const Result<TlsContext> context = TlsContext::make(*pem, TlsRole::client_port);
  if (context) return pem;
  return Error{context.error().cause,
               fmt::format("{}: {}", files.certificate, context.error().message)};
}

Result<TlsSource> self_signed_source() {
  Result<Certificate> made = self_signed_certificate();
  if (!made) return made.error();
  return TlsSource{[fixed = std::make_shared<const TlsPem>(std::move(*made))] { return fixed; }};
}

Status check_port_certificate(Host host) {
  const Result<TlsPem> pem = read_usable(own_files_of(host));
  return pem ? Status{} : pem.error();
}

Result<TlsSource> port_source(Host host, const NodeTls& node) {
  TlsFiles files = own_files_of(host);
  if (files.certificate.empty()) files = node.files;
  if (files.certificate.empty()) return TlsSource{};
  files.ca = node.client_ca;
  return node.watch(files);
}

TlsProvider node_dialler(const NodeTls& node) {
  return node.mode < NodeTlsMode::use ? nullptr : provider_of(node.source, TlsRole::node);
}

}  // namespace keel::security
