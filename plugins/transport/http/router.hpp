#pragma once

#include <keel/services/guarding.hpp>
#include <keel/transport.hpp>

#include "common/call_meter.hpp"
#include "http/exchange.hpp"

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
  Response call_api(const Request& request, const Caller& caller) const;
  Result<Caller> authenticate(const Request& request) const;
  Status check_origin(const Request& request) const;

  Host host_;
  const TransportContext context_;
  const CallMeter meter_{host_};
};

}  // namespace keel::http
