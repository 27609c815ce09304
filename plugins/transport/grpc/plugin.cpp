// RocketMQ's gRPC API, served from inside the broker or forwarded to others.

#include <absl/synchronization/mutex.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <unistd.h>

#include <array>
#include <keel/transport.hpp>
#include <limits>

#include <future>
#include "common/address.hpp"
#include "common/forwarding.hpp"
#include "common/forwarding/remote_master.hpp"
#include "common/limits.hpp"
#include "common/services/liveness.hpp"
#include "net/renewable_credentials.hpp"
#include "net/tls_detecting_listener.hpp"
#include "security/tls_settings.hpp"
#include "service.hpp"

namespace keel::rpc {
namespace {

constexpr auto plugin_settings = std::to_array<keel_setting>({
    {"listen", KEEL_SETTING_ADDRESS, R"("127.0.0.1:8081")",
     "The address to listen on, for both TLS and plain-text connections."},
    {"auto_create_topics", KEEL_SETTING_BOOLEAN, "false",
     "Create a topic when a client first asks for its route. The topic accepts every type of "
     "message."},
    {"broker_timeout", KEEL_SETTING_DURATION, R"("2s")",
     "Calls that were forwarded to a broker fail once that broker has been silent for this long.",
     nullptr, 100, 60'000},
    {"max_delay", KEEL_SETTING_DURATION, R"("24h")",
     "How far in the future a message's delivery time may be.", nullptr, 1,
     366 * TimeMs{86'400'000}},
    {"proxy_max_message_size", KEEL_SETTING_SIZE, R"("4MiB")",
     "The largest message body that a proxy (a node with no storage) accepts. Set it to the "
     "brokers' max_message_size.",
     nullptr, 1, largest_message_bytes},
    {"certificate", KEEL_SETTING_TEXT, nullptr,
     "A PEM file with the certificate and its chain. If unset, Keel uses the certificate of [tls], "
     "or else makes a self-signed one at each start."},
    security::private_key_setting,
    {"require_tls", KEEL_SETTING_BOOLEAN, "false", "Close connections that do not use TLS."},
    {"max_buffered", KEEL_SETTING_SIZE, R"("1GiB")",
     "The most memory for calls in progress. Near this limit, gRPC cancels calls and closes "
     "connections. Keel lowers the limit to a quarter of the node's memory budget if it is larger.",
     nullptr, 16 << 20, std::numeric_limits<std::int64_t>::max()},
});

constexpr int max_request_bytes = 130 << 20;

Result<std::shared_ptr<grpc::ServerCredentials>> tls_credentials(Host host, const NodeTls& node) {
  Result<TlsSource> source = security::port_source(host, node);
  if (source && !*source) source = security::self_signed_source();
  if (!source) return source.error();
  return renewable_credentials(std::move(*source));
}

v2::Endpoints endpoints_of(const TlsDetectingListener& listener) {
  v2::Endpoints endpoints;
  endpoints.set_scheme(listener.ip().find(':') == std::string::npos ? v2::IPv4 : v2::IPv6);
  v2::Address& address = *endpoints.add_addresses();
  address.set_host(listener.ip());
  address.set_port(listener.port());
  return endpoints;
}

class GrpcTransport final : public Transport {
 public:
  explicit GrpcTransport(Host host) : host_(host) {}
  ~GrpcTransport() override { stop(); }

  Result<std::vector<Endpoint>> start(const TransportContext& node) override {
    const auto tls = tls_credentials(host_, node.tls);
    if (!tls) return tls.error();
    credentials_ = *tls;
    node_tls_ = security::node_dialler(node.tls);
    auto listener = TlsDetectingListener::open(loop_, host_);
    if (!listener) return listener.error();
    listener_ = std::move(*listener);

    const v2::Endpoints own = endpoints_of(*listener_);
    const std::string address = join_address(listener_->ip(), listener_->port());
    const GatewayOptions options{
        .host = host_,
        .executor = loop_,
        .own_address = address,
        .missing_topic_advice =
            "Create it, or set auto_create_topics = true under [transport.grpc].",
        .connect = std::bind_front(
            &GrpcTransport::connect, this,
            node.guard.has_cluster_secret() ? forwarding_credentials(node.guard) : Credentials{})};
    context_ = std::make_unique<GrpcContext>(host_, loop_, node.guard, node.broker, node.memory,
                                             node.gateways.open(options), own);
    // gRPC does not tell how much of its quota it uses, so all of that is set aside.
    const auto quota = std::min<std::size_t>(host_.number("max_buffered"), node.memory.limit() / 4);
    reserved_.emplace(node.memory, quota).charge(quota);
    heartbeat_ = node.liveness.watch_thread("the event loop of transport.grpc");
    if (!start_server(quota))
      return Error{Cause::internal, "gRPC did not start. See its lines above."};
    loop_.post([this] {
      listener_->start(std::bind_front(&GrpcTransport::admit, this));
      context_->streamless.sweep_later();
      beat();
    });
    return std::vector<Endpoint>{{"grpc", address}};
  }

  void stop() override {
    std::future<void> shut_down = server_ ? shut_down_server() : std::future<void>{};
    if (context_) context_->gateway->close();
    forwarding_.stop_thread();
    if (shut_down.valid()) shut_down.get();
    loop_.stop();
    if (context_) context_->streamless.close();
    next_beat_.reset();
    heartbeat_ = nullptr;
    listener_.reset();
    server_.reset();
  }

 private:
  /// Tells clients to dial their other endpoints, and gives their sends a moment to finish. Then
  /// all calls are cancelled, and the result is ready once each has finished, on the loop.
  std::future<void> shut_down_server() {
    constexpr std::chrono::milliseconds grace{200};
    loop_.post([this] { listener_->close(); });
    std::future<void> done = std::async(std::launch::async, [this, grace] {
      server_->Shutdown(std::chrono::system_clock::now() + grace);
    });
    done.wait_for(grace);
    return done;
  }

  bool start_server(std::size_t quota_bytes) {
    // Debian builds Abseil with this debugging aid on, and it takes 7 % of a call.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    grpc::ServerBuilder builder;
    constexpr auto from_descriptor =
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD;
    tls_ = builder.experimental().AddExternalConnectionAcceptor(from_descriptor, credentials_);
    plaintext_ = builder.experimental().AddExternalConnectionAcceptor(
        from_descriptor, grpc::InsecureServerCredentials());
    builder.SetMaxReceiveMessageSize(max_request_bytes);
    builder.SetResourceQuota(grpc::ResourceQuota{}.Resize(quota_bytes));
    // Clients ping idle connections more often than gRPC allows by default.
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, 120'000);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    service_ = std::make_unique<Service>(*context_);
    server_ = builder.RegisterService(service_.get()).BuildAndStart();
    return server_ != nullptr;
  }

  void admit(int descriptor, bool is_tls) {
    if (!is_tls && host_.flag("require_tls")) return void(close(descriptor));
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
    connection.fd = descriptor;
    (is_tls ? tls_ : plaintext_)->HandleNewConnection(&connection);
  }

  void beat() {
    heartbeat_();
    next_beat_ = loop_.after(Liveness::heartbeat_interval, [this] { beat(); });
  }

  std::shared_ptr<Master> connect(const Credentials& credentials, const MasterAddress& master,
                                  OnCheck on_check) {
    forwarding_.start_thread();
    return std::make_shared<transport::RemoteMaster>(
        master, forwarding_, host_, client::Duration{host_.number("broker_timeout")}, credentials,
        std::move(on_check), std::bind_front(unsubscribe_lite, std::ref(*context_)), node_tls_);
  }

  Host host_;
  security::TlsProvider node_tls_;
  std::shared_ptr<grpc::ServerCredentials> credentials_;
  /// Runs the connections to other nodes. Its thread starts with the first.
  client::EventLoop forwarding_;
  Loop loop_;
  std::unique_ptr<TlsDetectingListener> listener_;
  std::unique_ptr<GrpcContext> context_;
  std::unique_ptr<Service> service_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> tls_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> plaintext_;
  std::unique_ptr<grpc::Server> server_;
  std::function<void()> heartbeat_;
  Loop::Timer next_beat_;
  std::optional<MemoryShare> reserved_;
};

Result<std::unique_ptr<Transport>> create(Host host) {
  if (const Status usable = security::check_port_certificate(host); !usable) return usable.error();
  return {std::make_unique<GrpcTransport>(host)};
}

}  // namespace
}  // namespace keel::rpc

const keel_plugin* keel_plugin_entry() {
  return keel::transport_plugin<keel::rpc::create>(
      {.name = "grpc",
       .version = KEEL_VERSION,
       .summary = "Serves RocketMQ 5's gRPC clients, in a broker or as a proxy.",
       .settings = keel::rpc::plugin_settings});
}
