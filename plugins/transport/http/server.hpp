#pragma once

#include <functional>
#include <keel/host.hpp>
#include <memory>

#include "http/exchange.hpp"
#include "security/tls.hpp"

namespace keel::http {

/// HTTP/1.1 for a few operators and scrapers. Each connection has a thread, so a handler may block.
///
/// Ownership: destroying it closes every connection, and waits for the handlers.
class Server {
 public:
  struct Options {
    std::string host;
    std::uint16_t port = 0;
    /// Null if it serves only plain text.
    security::TlsProvider tls = {};
    bool requires_tls = false;
    std::function<Response(const Request&)> handle;
  };

  static Result<std::unique_ptr<Server>> start(Host plugin, Options options);
  virtual ~Server() = default;

  /// "host:port"
  virtual std::string address() const = 0;
};

}  // namespace keel::http
