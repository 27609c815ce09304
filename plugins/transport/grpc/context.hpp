#pragma once

#include <grpcpp/server_context.h>

#include <atomic>
#include <keel/host.hpp>
#include <keel/transport.hpp>
#include <map>
#include <string>

#include "cluster/producers.hpp"
#include "common/call_meter.hpp"
#include "common/memory_share.hpp"
#include "net/loop.hpp"
#include "renewals.hpp"
#include "rpc_status.hpp"

namespace keel::rpc {

class TelemetryStream;

/// What an open call takes, most of it inside gRPC.
inline constexpr std::size_t bytes_per_open_call = std::size_t{20} << 10;

/// What the calls share while the transport runs.
struct GrpcContext {
  GrpcContext(Host plugin_host, const TransportContext& node, Loop& own_loop,
              v2::Endpoints endpoints, std::string address)
      : host(plugin_host),
        loop(own_loop),
        guard(node.guard),
        broker(node.broker),
        memory(node.memory, node.memory.limit() / 16),
        own_endpoints(std::move(endpoints)),
        max_body_bytes(node.broker != nullptr ? node.broker->producing.max_body_bytes()
                                              : host.number("proxy_max_message_size")),
        cluster(node, loop, host, std::move(address),
                std::bind_front(&GrpcContext::pass_on, this)) {}

  Host host;
  Loop& loop;
  const Guard& guard;
  /// Null in a proxy.
  const BrokerServices* broker;
  /// For the calls that stay open: receives and Telemetry streams.
  MemoryShare memory;
  const CallMeter meter{host};
  /// For a client that does not say what it dialled.
  v2::Endpoints own_endpoints;
  std::size_t max_body_bytes;
  bool auto_create_topics = host.flag("auto_create_topics");

  Cluster cluster;
  Renewals renewals{std::bind_front(&GrpcContext::extend, this), host};
  std::atomic<std::size_t> waiting_receives = 0;
  std::atomic<std::uint32_t> sends = 0;

  // The loop's thread only.
  Producers producers{cluster};
  /// By client id.
  std::multimap<std::string, TelemetryStream*> streams = {};

 private:
  void pass_on(TransactionCheck check) {
    loop.post([this, check = std::move(check)]() mutable { producers.pass_on(std::move(check)); });
  }

  void extend(const Renewals::Source& source, const Lease& lease, TimeMs invisible_ms,
              Done<Result<Lease>> done) {
    cluster.find_master(
        source.reader.topic, source.broker, [=, done = std::move(done)](const FoundMaster& master) {
          if (!master) return done(master.error());
          (*master)->hide(source.reader, lease, invisible_ms, Hiding::under_same_lease, done);
        });
  }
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

inline RpcStatus check_client_id(const std::string& client_id) {
  if (!client_id.empty()) return {};
  return {v2::CLIENT_ID_REQUIRED, "the header x-mq-client-id is missing"};
}

}  // namespace keel::rpc
