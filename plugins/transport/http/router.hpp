#pragma once

#include <keel/services/guarding.hpp>
#include <keel/transport.hpp>

#include "common/call_meter.hpp"
#include "http/api/api.hpp"
#include "http/exchange.hpp"
#include "http/response_memory.hpp"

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
  Result<Caller> authenticate(const Request& request) const;
  Status check_origin(const Request& request) const;

  Host host_;
  const TransportContext context_;
  const CallMeter meter_{host_};
  const Api api_{host_, context_};
  /// It is not the API's, whose requests can wait long for a broker.
  mutable ResponseMemory metrics_memory_{context_.memory};
};

}  // namespace keel::http
