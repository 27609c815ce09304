#pragma once

#include <keel/function_ref.hpp>
#include <keel/services/guarding.hpp>
#include <keel/transport.hpp>
#include <mutex>

#include "common/call_meter.hpp"
#include "common/memory_share.hpp"
#include "http/exchange.hpp"
#include "security/tls_settings.hpp"

namespace keel::http {

/// Decides whether a request is served, and by what.
///
/// Threading: any thread.
class Router {
 public:
  Router(Host host, TransportContext context) : host_(host), context_(std::move(context)) {}

  Response handle(const Request& request) const;

 private:
  Response route(const Request& request) const;
  Response readiness() const;
  Response metrics(const Caller& caller) const;
  Response within_budget(FunctionRef<Response()> build) const;
  Response call_api(const Request& request, const Caller& caller) const;
  Result<Caller> authenticate(const Request& request) const;
  Status check_origin(const Request& request) const;

  /// An estimate of what it takes to build a large response.
  static constexpr std::size_t bytes_per_response = std::size_t{8} << 20;

  Host host_;
  const TransportContext context_;
  const security::TlsProvider node_tls_ = security::node_dialler(context_.tls);
  const CallMeter meter_{host_};
  mutable MemoryShare memory_{context_.memory, 2 * bytes_per_response};
  mutable std::mutex previews_mutex_;
};

}  // namespace keel::http
