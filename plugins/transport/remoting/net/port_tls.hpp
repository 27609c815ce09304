#pragma once

#include <keel/host.hpp>
#include <keel/result.hpp>
#include <keel/tls.hpp>
#include <mutex>

#include "security/certificate.hpp"
#include "security/tls_settings.hpp"

namespace keel::remoting {

/// The TLS that all of the transport's ports offer.
///
/// Threading: any thread.
class PortTls {
 public:
  /// With no `source`, it presents a self-signed certificate.
  PortTls(const TlsSource& source, const NodeTls& node) {
    using security::TlsRole;
    if (source) for_clients_ = security::provider_of(source, TlsRole::client_port);
    if (node.source) for_nodes_ = security::provider_of(node.source, TlsRole::client_port);
  }

  Result<security::TlsStream> accept(int socket) {
    const Result<security::TlsContext> context = for_clients_ ? for_clients_() : self_signed();
    if (!context) return context.error();
    security::TlsStream stream{*context, socket};
    if (!for_nodes_) return stream;
    const Result<security::TlsContext> for_nodes = for_nodes_();
    if (!for_nodes) return for_nodes.error();
    stream.serve_nodes_with(*for_nodes);
    return stream;
  }

 private:
  /// Most brokers never meet a TLS client, and need not pay for a key at each start.
  Result<security::TlsContext> self_signed() {
    std::call_once(is_made_, [this] {
      const auto own = security::self_signed_certificate();
      self_signed_ =
          own ? security::TlsContext::make(*own, security::TlsRole::client_port) : own.error();
    });
    return self_signed_;
  }

  security::TlsProvider for_clients_;
  security::TlsProvider for_nodes_;
  std::once_flag is_made_;
  Result<security::TlsContext> self_signed_ = Error{};
};

}  // namespace keel::remoting
