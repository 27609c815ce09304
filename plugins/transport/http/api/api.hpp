#pragma once

#include <keel/transport.hpp>

#include "http/api/operation.hpp"
#include "http/response_memory.hpp"
#include "security/tls_settings.hpp"

namespace keel::http {

/// The JSON API. It covers the whole cluster, through the code behind the `keel` commands.
///
/// Threading: any thread. Requests share no lock and no connection, so one that waits for a broker
/// delays no other.
class Api {
 public:
  /// `context` outlives it.
  Api(Host host, const TransportContext& context) : host_(host), context_(context) {}

  Response serve(const Request& request, const Caller& caller) const;

 private:
  Result<Arguments> admit(const Operation& operation, const Request& request,
                          const Caller& caller) const;
  Result<Json> run(const Operation& operation, Call& call) const;

  Host host_;
  const TransportContext& context_;
  const security::TlsProvider node_tls_ = security::node_dialler(context_.tls);
  mutable ResponseMemory memory_{context_.memory};
};

}  // namespace keel::http
