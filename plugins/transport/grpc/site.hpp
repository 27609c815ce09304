#pragma once

#include <grpcpp/server_context.h>

#include <atomic>
#include <keel/host.hpp>
#include <keel/transport.hpp>
#include <map>
#include <string>

#include "net/loop.hpp"
#include "renewals.hpp"
#include "verdict.hpp"

namespace keel::rpc {

class TelemetryStream;

/// What the calls share while the transport runs.
struct Site {
  Site(Host plugin_host, const BrokerServices& services, Loop& own_loop, v2::Endpoints endpoints,
       std::string address)
      : host(plugin_host),
        broker(services),
        loop(own_loop),
        own_endpoints(std::move(endpoints)),
        store_host(std::move(address)) {}

  Host host;
  const BrokerServices& broker;
  Loop& loop;
  /// For a client that does not say what it dialled.
  v2::Endpoints own_endpoints;
  std::string store_host;
  bool auto_create_topics = host.flag("auto_create_topics");

  Renewals renewals{broker.popping, host};
  std::atomic<std::size_t> waiting_receives = 0;
  /// By client id. The loop's thread only.
  std::multimap<std::string, TelemetryStream*> streams = {};
};

/// Empty if the call has none.
inline std::string header(const grpc::CallbackServerContext& context, const char* name) {
  const auto found = context.client_metadata().find(name);
  if (found == context.client_metadata().end()) return {};
  return {found->second.data(), found->second.size()};
}

inline std::string client_id_of(const grpc::CallbackServerContext& context) {
  return header(context, "x-mq-client-id");
}

inline Verdict check_client_id(const std::string& client_id) {
  if (!client_id.empty()) return {};
  return {v2::CLIENT_ID_REQUIRED, "the header x-mq-client-id is missing"};
}

}  // namespace keel::rpc
