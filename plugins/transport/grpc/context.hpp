#pragma once

#include <grpcpp/server_context.h>

#include <atomic>
#include <keel/host.hpp>
#include <keel/services/guarding.hpp>
#include <keel/transport.hpp>
#include <map>
#include <string>

#include "common/call_meter.hpp"
#include "common/memory_share.hpp"
#include "net/loop.hpp"
#include "remoting/codes.hpp"
#include "rpc_status.hpp"
#include "streamless_consumers.hpp"

namespace keel::rpc {

class TelemetryStream;

/// What an open call takes, most of it inside gRPC.
inline constexpr std::size_t bytes_per_open_call = std::size_t{20} << 10;

/// What the calls share while the transport runs.
struct GrpcContext {
  Host host;
  Loop& loop;
  const Guard& guard;
  /// Null in a proxy.
  const BrokerServices* broker;
  MemoryBudget& budget;
  std::unique_ptr<Gateway> gateway;
  /// The address put in routes when the client's request names no endpoint.
  v2::Endpoints own_endpoints;
  const std::size_t max_body_bytes =
      broker != nullptr ? broker->producing.max_body_bytes()
                        : static_cast<std::size_t>(host.number("proxy_max_message_size"));
  const TimeMs max_delay_ms = host.number("max_delay");
  const bool auto_create_topics = host.flag("auto_create_topics");
  /// For the calls that stay open: receives and Telemetry streams.
  MemoryShare memory{budget, budget.limit() / 16};
  const CallMeter meter{host};
  std::atomic<std::size_t> waiting_receives = 0;
  /// When a missing topic may next be logged.
  std::atomic<TimeMs> next_missing_topic_line = 0;
  /// By client id. Only the loop's thread uses it.
  std::multimap<std::string, TelemetryStream*> streams = {};
  StreamlessConsumers streamless{*this};
};

/// Empty if the call has none.
inline std::string header(const grpc::CallbackServerContext& context, const char* name) {
  const auto found = context.client_metadata().find(name);
  if (found == context.client_metadata().end()) return {};
  return {found->second.data(), found->second.size()};
}

inline ClientInfo describe_client(const grpc::CallbackServerContext& context) {
  constexpr std::size_t max_language_bytes = 32;
  const std::string peer = context.peer();
  return {peer.substr(peer.find(':') + 1),
          header(context, "x-mq-language").substr(0, max_language_bytes),
          remoting::protocol_version, /*receives_by_hand=*/false, "grpc_v2"};
}

inline RpcStatus check_client_id(const std::string& client_id) {
  if (!client_id.empty()) return {};
  return {v2::CLIENT_ID_REQUIRED, "the header x-mq-client-id is missing"};
}

}  // namespace keel::rpc
