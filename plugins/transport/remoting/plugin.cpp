// RocketMQ's Remoting protocol: the broker's ports, and the name server's.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <keel/services/routing.hpp>
#include <keel/services/uplinks.hpp>
#include <keel/transport.hpp>
#include <list>
#include <map>
#include <mutex>
#include <thread>

#include <keel/services/gateway.hpp>
#include "advertised.hpp"
#include "common/address.hpp"
#include "common/services/liveness.hpp"
#include "common/services/local_ports.hpp"
#include "net/ip.hpp"
#include "net/listener.hpp"
#include "net/worker.hpp"
#include "proxy/proxy.hpp"
#include "uplink/master_links.hpp"
#include "uplink/uplink.hpp"

namespace keel::remoting {
namespace {

constexpr auto settings = std::to_array<keel_setting>({
    {"listen", KEEL_SETTING_ADDRESS, R"("127.0.0.1:10911")",
     "The address on which the broker listens. A node with no storage does not use it."},
    {"vip_listen", KEEL_SETTING_ADDRESS, nullptr,
     "A second address for the broker, for clients that have the VIP channel turned on. They "
     "connect to the port in the route minus 2."},
    {"nameserver_listen", KEEL_SETTING_ADDRESS, nullptr,
     "The address on which the built-in name server listens. If unset, the node runs no name "
     "server."},
    {"proxy_listen", KEEL_SETTING_ADDRESS, nullptr,
     "The address of a proxy through which clients reach the whole cluster. Clients use it as "
     "their name server's address. If unset, the node runs no Remoting proxy."},
    {"proxy_advertise", KEEL_SETTING_TEXT, nullptr,
     "The host:port that the proxy's clients connect to, such as a load balancer's. If unset, they "
     "are given the address of proxy_listen."},
    {"certificate", KEEL_SETTING_TEXT, nullptr,
     "A PEM file with the certificate and its chain, for clients that use TLS. If unset, Keel uses "
     "the certificate of [tls], or else makes a self-signed one."},
    security::private_key_setting,
    {"require_tls", KEEL_SETTING_BOOLEAN, "false",
     "Refuse requests in plain text, except from nodes that know the cluster's secret."},
    {"threads", KEEL_SETTING_INTEGER, nullptr,
     "How many threads serve connections. If unset, it is half the CPUs that the node may use, but "
     "at least 1 and at most 4.",
     nullptr, 1, 256},
    {"max_pull_messages", KEEL_SETTING_INTEGER, "32",
     "The most messages in one reply to a pull from one of Apache's clients. Keel's own client "
     "gets as many as it asks for.",
     nullptr, 1, 1'024},
    {"max_connections", KEEL_SETTING_INTEGER, "50000",
     "The most connections that may be open. Further connections are closed at once.", nullptr, 1,
     10'000'000},
    {"max_buffered", KEEL_SETTING_SIZE, R"("512MiB")",
     "The most memory for unfinished requests and unread replies. Past this limit, Keel closes the "
     "connections that have been stuck longest. The node's memory budget can lower the limit. Each "
     "thread gets a share of it, of at least 64MiB.",
     nullptr, 1, std::numeric_limits<std::int64_t>::max()},
});

class RemotingTransport final : public Transport {
 public:
  explicit RemotingTransport(Host host) : host_(host) {}

  ~RemotingTransport() override {
    stop();
    proxy_.reset();
    listeners_.clear();
    // The first worker's pending accepts hold sockets of the others' loops, so it goes first.
    for (auto& worker : workers_) worker.reset();
  }

  Result<std::vector<Endpoint>> start(const TransportContext& node) override {
    const Result<TlsSource> certificate = security::port_source(host_, node.tls);
    if (!certificate) return certificate.error();
    port_tls_.emplace(*certificate, node.tls);
    const security::TlsProvider node_tls = security::node_dialler(node.tls);
    master_links_.emplace(host_, node.guard, node_tls);
    context_ = std::make_unique<RemotingContext>(RemotingContext{
        host_, node.routing, node.registering, node.inventory, node.guard, node.account_copies,
        node.cluster, node.broker, node.memory, *master_links_, node.clustering, *port_tls_,
        node_tls, node.tls.mode == NodeTlsMode::require});
    proxy_ = std::make_unique<Proxy>(node.local_ports);
    context_->proxy = proxy_.get();
    const std::int64_t threads =
        host_.find_number("threads").value_or(std::clamp(node.cpus / 2, 1U, 4U));
    for (std::int64_t i = 0; i < threads; ++i) {
      workers_.push_back(std::make_unique<Worker>(*context_, threads));
    }

    const std::vector<std::string> name_servers = node.routing.uplinks().claim();
    if (const Status opened = open_ports(node, !name_servers.empty()); !opened) {
      stop();
      return opened.error();
    }
    for (int number = 0; const auto& worker : workers_) {
      worker->start(
          node.liveness.watch_thread(fmt::format("thread {} of transport.remoting", ++number)));
    }
    start_uplinks(name_servers);
    gateways_ = &node.gateways;
    gateways_->offer_connections(std::bind_front(&MasterLinks::connect, &*master_links_));
    local_ports_ = &node.local_ports;
    local_ports_->serve([this](std::string_view address) {
      const auto own = listeners_by_address_.find(address);
      return own == listeners_by_address_.end() ? std::nullopt : own->second->connect_locally();
    });
    return endpoints_;
  }

  void stop() override {
    if (local_ports_ != nullptr) std::exchange(local_ports_, nullptr)->serve(nullptr);
    if (gateways_ != nullptr) std::exchange(gateways_, nullptr)->offer_connections(nullptr);
    if (master_links_) master_links_->stop();
    // The broker leaves the routes first. Each uplink may take a second, so they take it together.
    for (std::jthread& uplink : uplinks_) uplink.request_stop();
    uplinks_.clear();
    // The first worker accepts, so once it has stopped the others get no new connections.
    for (const auto& worker : workers_) worker->stop();
    if (proxy_) proxy_->loop.stop_thread();
    for (Listener& listener : listeners_) listener.close();
  }

 private:
  void start_uplinks(const std::vector<std::string>& addresses) {
    const RemotingContext& context = *context_;
    if (context.broker == nullptr && context.guard.has_users() &&
        context.guard.has_cluster_secret())
      uplinks_.emplace_back(keep_accounts_copied, std::cref(context));
    for (std::size_t server = 0; server < addresses.size(); ++server) {
      uplinks_.emplace_back(keep_routes_fresh, std::cref(context), server, addresses[server]);
      if (context.broker == nullptr) continue;
      uplinks_.emplace_back(keep_registered, std::cref(context), server, addresses[server]);
    }
  }

  Status open_ports(const TransportContext& node, bool has_name_servers) {
    if (host_.find_text("nameserver_listen")) {
      const auto opened = open("nameserver", "nameserver_listen", Dispatcher::for_name_server());
      if (!opened) return opened.error();
      listeners_by_address_[to_string(*opened)] = &listeners_.back();
    } else if (node.broker == nullptr && !has_name_servers) {
      return Error{Cause::invalid_argument,
                   "there is nothing to serve. Add a [storage.NAME] table to make a broker, set "
                   "nameserver_listen to make a name server, or set nameservers under [broker] to "
                   "make a proxy."};
    }
    Status opened = node.broker == nullptr ? Status{} : open_broker_ports(node.advertise);
    return opened && host_.find_text("proxy_listen") ? open_proxy_port() : opened;
  }

  Status open_proxy_port() {
    const Result<IpEndpoint> bound = open("proxy", "proxy_listen", Dispatcher::for_proxy());
    if (!bound) return bound.error();
    const std::optional<std::string_view> given = host_.find_text("proxy_advertise");
    if (!given && bound->ip == IpEndpoint{}.ip) {
      return Error{Cause::invalid_argument,
                   "proxy_listen names no single machine. Set proxy_advertise under "
                   "[transport.remoting] to the host:port that clients dial."};
    }
    const std::string own = to_string(*bound);
    const AddressParts parts = split_address(given.value_or(own));
    proxy_->address = join_address(parts.host, parts.port_number().value_or(bound->port));
    return {};
  }

  Status open_broker_ports(std::string_view advertise) {
    const Result<IpEndpoint> main = open("remoting", "listen", Dispatcher::for_broker());
    if (!main) return main.error();
    Listener& main_listener = listeners_.back();
    if (host_.find_text("vip_listen")) {
      const Result<IpEndpoint> vip = open("vip", "vip_listen", Dispatcher::for_broker());
      if (!vip) return vip.error();
    }
    const Result<Advertised> advertised = choose_advertised(advertise, *main, host_);
    if (!advertised) return advertised.error();
    context_->store_host = advertised->endpoint;
    context_->own_address = advertised->address;
    context_->routing.announce(advertised->address);
    listeners_by_address_[advertised->address] = &main_listener;
    return {};
  }

  Result<IpEndpoint> open(const char* name, const char* setting, Dispatcher dispatcher) {
    const std::string address{host_.text(setting)};
    const auto port = static_cast<std::uint16_t>(host_.number(setting));
    Result<IpEndpoint> endpoint = resolve(address, port);
    if (endpoint) {
      const auto max_connections = static_cast<std::size_t>(host_.number("max_connections"));
      endpoint = listeners_.emplace_back(workers_, std::move(dispatcher), max_connections)
                     .listen(*endpoint);
    }
    if (!endpoint) {
      return Error{endpoint.error().cause,
                   fmt::format("cannot listen on {} (transport.remoting.{}): {}",
                               join_address(address, port), setting, endpoint.error().message)};
    }
    endpoints_.push_back({name, to_string(*endpoint)});
    return endpoint;
  }

  Host host_;
  std::optional<PortTls> port_tls_;
  std::optional<MasterLinks> master_links_;
  Gateways* gateways_ = nullptr;
  std::unique_ptr<RemotingContext> context_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::unique_ptr<Proxy> proxy_;
  std::list<Listener> listeners_;
  /// By the addresses under which the node's own parts know them.
  std::map<std::string, Listener*, std::less<>> listeners_by_address_;
  LocalPorts* local_ports_ = nullptr;
  std::vector<Endpoint> endpoints_;
  std::vector<std::jthread> uplinks_;
};

Result<std::unique_ptr<Transport>> create(Host host) {
  if (const Status usable = security::check_port_certificate(host); !usable) return usable.error();
  return {std::make_unique<RemotingTransport>(host)};
}

}  // namespace
}  // namespace keel::remoting

const keel_plugin* keel_plugin_entry() {
  return keel::transport_plugin<keel::remoting::create>(
      {.name = "remoting",
       .version = KEEL_VERSION,
       .summary = "Serves RocketMQ's Remoting protocol, as broker and as name server.",
       .settings = keel::remoting::settings});
}
