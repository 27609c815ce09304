#include "node/node.hpp"

#include <fmt/core.h>

#include <atomic>
#include <deque>

#include <keel/plugin.hpp>
#include <keel/replication.hpp>
#include <keel/services/inventory.hpp>
#include <keel/storage.hpp>
#include <mutex>
#include <ranges>
#include <string>
#include <utility>

#include "broker/components.hpp"
#include "broker/engine.hpp"
#include "broker/log/broker_log.hpp"
#include "common/address.hpp"
#include "common/services/liveness.hpp"
#include "gateway/gateway.hpp"
#include "gateway/local_ports.hpp"
#include "kernel/discarding_log.hpp"
#include "kernel/resource_limits.hpp"
#include "kernel/text.hpp"
#include "kernel/watchdog.hpp"
#include "node/assembly.hpp"
#include "node/authenticators.hpp"
#include "node/certificates.hpp"
#include "node/changes.hpp"
#include "node/crash_record.hpp"
#include "node/metered.hpp"
#include "routing/route_table.hpp"
#include "services/cluster_service.hpp"
#include "services/name_service.hpp"
#include "services/services.hpp"

namespace keel::node {
namespace {

bool is_on_loopback(const Endpoint& endpoint) {
  return endpoint.address.starts_with("127.") || endpoint.address.starts_with("[::1]:");
}

kernel::ResourceLimits limits_of(const Plan& plan) {
  kernel::ResourceLimits limits = kernel::apply_cgroup_limits(kernel::machine_limits());
  if (const auto most = plan.broker.number("max_memory")) {
    limits.memory_bytes = std::min<std::uint64_t>(limits.memory_bytes, *most);
  }
  return limits;
}

/// For the audit log. The reason is left to the other log, because it may quote the configuration.
Status reload_outcome(const Status& configuration, const Certificates::Reloaded& certificates) {
  if (!configuration) return Error{Cause::invalid_argument, "see the node's log"};
  if (!certificates.has_refusal) return {};
  return Error{Cause::invalid_argument,
               "a certificate was refused, and the rest was taken over; see the node's log"};
}

}  // namespace

class Node::Parts final : private Inventory, private Liveness {
 public:
  Parts(Plan plan, std::unique_ptr<kernel::Log> log, const kernel::Clock& clock,
        CrashRecord* crashes)
      : plan_(std::move(plan)),
        crashes_(crashes),
        hosts_(std::move(log), clock),
        host_(hosts_.add("keel")),
        engine_config_(make_engine_config(plan_, hosts_)),
        routes_(hosts_.add("routing"), plan_.name_servers) {
    // The other half is for what is not counted: the page cache, the kernel's socket buffers, the
    // storage's index, stacks, and the allocator's waste.
    engine_config_.memory = std::make_shared<MemoryBudget>(limits_.memory_bytes / 2);
  }

  ~Parts() {
    if (is_ready_) host_.info("stopping");
    cluster_service_.close();
    routes_.close();
    authenticators_.stop();
    for (const auto& transport : transports_ | std::views::reverse) transport->stop();
  }

  Status start() {
    Result<NodeTls> tls = certificates_.load(plan_);
    if (!tls) return tls.error();
    engine_config_.tls = std::move(*tls);
    host_.info(fmt::format("sized for {} CPUs and {} MiB of memory, of which {} MiB are the budget",
                           limits_.cpus, limits_.memory_bytes >> 20,
                           engine_config_.memory->limit() >> 20));
    if (Status added = add_users(plan_, hosts_, users_); !added) return added;
    if (Status started = start_authenticators(); !started) return started;
    if (plan_.is_broker()) {
      if (Status started = start_broker(); !started) return started;
    }
    gateways_.emplace(routes_, users_, services_.get());
    // A master that was not elected may have been replaced while it was down, and clients with old
    // routes still send to it. So it first asks the name servers.
    const std::optional<OwnRole> role = routes_.own_role();
    const bool must_ask = role && !role->is_elected && !plan_.name_servers.empty();
    const std::shared_ptr<void> hold = must_ask ? routes_.gate().hold() : nullptr;
    for (const PlannedPlugin* transport : plan_.plugins_of(KEEL_PLUGIN_TRANSPORT)) {
      if (Status started = start_transport(*transport); !started) return started;
    }
    if (routes_.has_unclaimed_name_servers()) {
      return Error{Cause::invalid_argument,
                   "name servers are named, by broker.nameservers, -n or NAMESRV_ADDR, but no "
                   "transport can call them. Add [transport.remoting], or set nameservers = []."};
    }
    // With a wildcard for listen, only the transport knows which address it advertises.
    const std::string advertised = routes_.own_address().value_or("");
    if (Status named = certificates_.check_advertised(split_address(advertised).host); !named)
      return named;
    routes_.finish_start();
    if (must_ask) routes_.own_listing().await_answer(std::chrono::seconds{2});
    if (storage_) std::ignore = storage_->inject(std::nullopt);
    if (plan_.broker.number("test_controls") == 1)
      host_.info("test_controls is on, so any client can empty this broker");
    warn_of_open_ports();
    is_ready_ = true;
    host_.info(fmt::format("version {} is running as a {}", KEEL_VERSION, plan_.purpose()));
    return {};
  }

  void prepare_to_stop() { cluster_service_.prepare_to_stop(); }

  const std::vector<Endpoint>& endpoints() const { return endpoints_; }
  const broker::Components* components() const {
    return engine_ ? &engine_->components() : nullptr;
  }

  std::vector<FilterExpression> filters_in_use() const {
    return engine_ ? engine_->filters_in_use() : std::vector<FilterExpression>{};
  }

  Result<std::vector<std::string>> reload(Result<Plan> wanted) {
    const std::scoped_lock lock{reload_mutex_};
    // A mistake in the configuration must not hold up a renewal.
    const Certificates::Reloaded certificates = certificates_.reload(own_hosts());
    const Plan& before = *latest_.load();
    const Status changed = change_plugins(std::move(wanted));
    // Even with a mistake in the configuration, the log's file may have been rotated away.
    if (const Status opened = hosts_.log().reopen(latest_.load()->log); !opened)
      host_.error("cannot reopen the log: " + opened.error().message);
    users_.audit(users_.node(), "reload configuration", {}, reload_outcome(changed, certificates));
    for (const std::string& file : certificates.renewed_files)
      users_.audit(users_.node(), "renew certificate", file, Status{});
    audit_user_changes(before, *latest_.load(), users_);
    if (!changed) {
      host_.error(fmt::format("cannot reload, so nothing {}has changed: {}",
                              certificates.renewed_files.empty() ? "" : "but the certificates ",
                              changed.error().message));
      return changed.error();
    }
    std::vector<std::string> left = changes_needing_restart(plan_, reloads_.back());
    if (!left.empty()) host_.warn("these changes need a restart: " + kernel::join(left, ", "));
    host_.info(
        "reloaded the log's settings, users, filters, allocators, interceptors and authenticators");
    return left;
  }

 private:
  Result<std::vector<LoadedPlugin>> plugins(const Caller& caller) const override {
    if (Status allowed = users_.authorize(caller, {Action::observe}); !allowed)
      return allowed.error();
    std::map<std::string, std::string> faults;
    auto all_faults = engine_ ? engine_->plugin_faults() : std::vector<broker::PluginFault>{};
    authenticators_.add_faults(all_faults);
    for (auto& [plugin, reason] : all_faults) faults.emplace(plugin, std::move(reason));
    std::vector<LoadedPlugin> loaded;
    const auto list = [&](const PlannedPlugin& planned) {
      const kernel::Plugin& plugin = *planned.plugin;
      loaded.push_back({plugin.id().kind_name(), plugin.id().name(), plugin.descriptor().version,
                        plugin.descriptor().summary, plugin.library(),
                        plugin.descriptor().aliases == nullptr ? "" : plugin.descriptor().aliases,
                        planned.settings.spelled(plugin.settings()), faults[plugin.id().title()]});
    };
    for (const PlannedPlugin& planned : plan_.plugins) {
      if (!is_reloadable(planned)) list(planned);
    }
    for (const PlannedPlugin& planned : latest_.load()->plugins) {
      if (is_reloadable(planned)) list(planned);
    }
    return loaded;
  }

  Result<std::vector<Count>> counts(const Caller& caller) const override {
    if (Status allowed = users_.authorize(caller, {Action::observe}); !allowed)
      return allowed.error();
    std::vector<Count> all;
    hosts_.counters().for_each(
        [&](const auto& owner, const auto& name, const keel_counter& counter) {
          all.push_back({owner, name, counter.help, counter.value.load(std::memory_order_relaxed)});
        });
    return all;
  }

  Result<std::vector<CertificateExpiry>> certificates(const Caller& caller) const override {
    if (Status allowed = users_.authorize(caller, {Action::observe}); !allowed)
      return allowed.error();
    return certificates_.expiries();
  }

  std::string name_servers() const override {
    if (!plan_.name_servers.empty() || !is_ready_) return kernel::join(plan_.name_servers, ";");
    const auto own = std::ranges::find(endpoints_, "nameserver", &Endpoint::name);
    return own == endpoints_.end() ? "" : own->address;
  }

  std::function<void()> watch_thread(std::string name) override {
    return watchdog_.watch_thread(std::move(name));
  }

  Status check() const override { return watchdog_.check(); }

  /// The hosts by which other nodes are told to dial this one.
  std::vector<std::string> own_hosts() {
    const std::string advertised = routes_.own_address().value_or("");
    std::vector<std::string> hosts;
    if (!advertised.empty()) hosts.emplace_back(split_address(advertised).host);
    for (const auto& [name, address] : endpoints_) {
      if (name == "replication" || name == "nameserver")
        hosts.emplace_back(split_address(address).host);
    }
    return hosts;
  }

  void warn_of_open_ports() const {
    for (const Endpoint& endpoint : endpoints_) {
      if (is_on_loopback(endpoint)) continue;
      const std::string port = fmt::format("{} listens on {}", endpoint.name, endpoint.address);
      const bool takes_nodes =
          endpoint.name == "replication" || (endpoint.name == "nameserver" && !users_.has_users());
      if (takes_nodes && !users_.has_cluster_secret()) {
        host_.warn(port +
                   ", and whoever reaches it can join the cluster. Set secret under [broker].");
      }
      if (endpoint.name != "replication" && !users_.has_users()) {
        host_.warn(port +
                   " with no users, so whoever reaches it may do anything. Add [users.NAME].");
      }
    }
  }

  /// What was loaded before stays, since requests that are under way may still use it.
  Status change_plugins(Result<Plan> wanted) {
    if (!wanted) return wanted.error();
    if (wanted->is_broker() != plan_.is_broker()) {
      return Error{Cause::invalid_argument,
                   "a storage was added or removed, which needs a restart."};
    }
    Result<access::FileUsers> users = read_users(*wanted, hosts_, users_);
    if (!users) return users.error();
    if (Status sound = Node::check(*wanted); !sound) return sound;
    const Plan& plan = reloads_.emplace_back(std::move(*wanted));
    auto authenticators = authenticators_.create(host_all(plan, KEEL_PLUGIN_AUTHENTICATOR, hosts_));
    if (!authenticators) return authenticators.error();
    if (engine_) {
      Status changed = engine_->reload(host_all(plan, KEEL_PLUGIN_FILTER, hosts_),
                                       host_all(plan, KEEL_PLUGIN_ALLOCATOR, hosts_),
                                       host_all(plan, KEEL_PLUGIN_INTERCEPTOR, hosts_));
      if (!changed) return changed;
    }
    authenticators_.install(std::move(*authenticators));
    users_.replace(std::move(*users));
    latest_ = &plan;
    if (crashes_ != nullptr) crashes_->reloaded(plan);
    return {};
  }

  void disable_if_crashed(std::vector<broker::HostedPlugin>& plugins) const {
    if (crashes_ == nullptr) return;
    for (broker::HostedPlugin& plugin : plugins) {
      plugin.disabled = crashes_->reason_to_disable(*plugin.descriptor);
      if (!plugin.disabled.empty()) host_.error(plugin.disabled);
    }
  }

  Status start_authenticators() {
    std::vector<broker::HostedPlugin> plugins = host_all(plan_, KEEL_PLUGIN_AUTHENTICATOR, hosts_);
    disable_if_crashed(plugins);
    auto created = authenticators_.create(plugins);
    if (!created) return created.error();
    authenticators_.install(std::move(*created));
    // A reload may add the first of them.
    if (users_.has_users() || !plugins.empty()) users_.use_plugins(authenticators_.cache());
    return {};
  }

  Status start_broker() {
    disable_if_crashed(engine_config_.interceptors);
    disable_if_crashed(engine_config_.filters);
    disable_if_crashed(engine_config_.allocators);
    auto archive = open_archive(plan_, hosts_);
    if (!archive) return archive.error();
    engine_config_.archive = std::move(*archive);
    // Before the storage is opened, so that a mistake in the file leaves nothing on the disk.
    if (Status checked = broker::check(engine_config_); !checked) return checked;

    auto storage = open_storage(plan_, hosts_);
    if (!storage) return storage.error();
    storage_ = std::move(*storage);
    if (crashes_ != nullptr) crashes_->begin_run();

    const PlannedPlugin& planned = *plan_.plugins_of(KEEL_PLUGIN_REPLICATION).front();
    auto replication = create<Replication>(planned, hosts_);
    if (!replication) return replication.error();
    replication_ =
        std::make_unique<MeteredReplication>(hosts_.add(planned), std::move(*replication));

    auto engine = broker::Engine::start(engine_config_, *storage_, *replication_, routes_);
    if (!engine) return engine.error();
    engine_ = std::move(*engine);
    write_lock_watch_ = watchdog_.watch(
        "the write lock", [this] { return engine_->components().log.write_lock_held_for(); });
    cluster_service_.watch(engine_->components(), *replication_);
    name_service_.confirm_with(engine_->components().confirming);
    services_ = services::make_services(engine_->components(), users_, routes_, host_);
    if (const std::string& address = engine_->replication_address(); !address.empty()) {
      endpoints_.push_back({"replication", address});
    }
    return {};
  }

  Status start_transport(const PlannedPlugin& planned) {
    auto transport = create<Transport>(planned, hosts_);
    if (!transport) return transport.error();

    const TransportContext context{
        .advertise = std::string{plan_.broker.text("advertise").value_or("")},
        .cluster = std::string{engine_config_.host.text("cluster")},
        .routing = routes_,
        .registering = name_service_,
        .inventory = *this,
        .guard = users_,
        .account_copies = *engine_config_.accounts,
        .gateways = *gateways_,
        .local_ports = local_ports_,
        .broker = services_.get(),
        .liveness = *this,
        .memory = *engine_config_.memory,
        .cpus = limits_.cpus,
        .clustering = cluster_service_,
        .tls = engine_config_.tls};
    const auto endpoints = start_step(planned, [&] { return (*transport)->start(context); });
    if (!endpoints) return endpoints.error();

    transports_.push_back(std::move(*transport));
    endpoints_.insert(endpoints_.end(), endpoints->begin(), endpoints->end());
    return {};
  }

  Plan plan_;
  CrashRecord* const crashes_;
  std::mutex reload_mutex_;
  std::deque<Plan> reloads_;
  /// Whose plugins with C tables are in force.
  std::atomic<const Plan*> latest_ = &plan_;
  const kernel::ResourceLimits limits_ = limits_of(plan_);
  kernel::Watchdog watchdog_;
  Hosts hosts_;
  Host host_;
  Certificates certificates_{hosts_.add("tls")};
  broker::EngineConfig engine_config_;
  routing::RouteTable routes_;
  Authenticators authenticators_{host_};
  access::Users users_{plan_.broker.text("secret"), engine_config_.host.text("cluster"),
                       engine_config_.accounts};
  services::NameService name_service_{routes_, users_};
  services::ClusterService cluster_service_{routes_, users_};
  std::shared_ptr<const BrokerServices> services_;
  std::optional<gateway::GatewayFactory> gateways_;
  gateway::LocalPortTable local_ports_;

  // Destroyed from the bottom up. The engine goes first, because it fails the sends that still
  // wait, through callbacks into the stopped transports.
  std::unique_ptr<Storage> storage_;
  std::unique_ptr<Replication> replication_;
  std::vector<std::unique_ptr<Transport>> transports_;
  std::unique_ptr<broker::Engine> engine_;
  std::shared_ptr<void> write_lock_watch_;

  std::vector<Endpoint> endpoints_;
  std::atomic<bool> is_ready_ = false;
};

Result<std::unique_ptr<Node>> Node::start(Plan plan, const kernel::Clock& clock,
                                          CrashRecord* crashes) {
  auto log = kernel::open_log(plan.log);
  if (!log) return log.error();
  auto parts = std::make_unique<Parts>(std::move(plan), std::move(*log), clock, crashes);
  if (const Status started = parts->start(); !started) return started.error();
  return std::unique_ptr<Node>{new Node{std::move(parts)}};
}

Status Node::check(const Plan& plan, std::span<const FilterExpression> expressions) {
  const kernel::SystemClock clock;
  Hosts hosts{std::make_unique<kernel::DiscardingLog>(), clock};
  access::Users users{plan.broker.text("secret")};
  if (Status added = add_users(plan, hosts, users); !added) return added;
  Authenticators authenticators{hosts.add("keel")};
  if (const auto created = authenticators.create(host_all(plan, KEEL_PLUGIN_AUTHENTICATOR, hosts));
      !created)
    return created.error();
  if (!plan.is_broker()) return {};
  broker::EngineConfig engine_config = make_engine_config(plan, hosts);
  auto archive = open_archive(plan, hosts);
  if (!archive) return archive.error();
  engine_config.archive = std::move(*archive);
  broker::try_filters(engine_config, expressions);
  return broker::check(engine_config);
}

Status Node::check_plugins(const Plan& plan) {
  const kernel::SystemClock clock;
  Hosts hosts{std::make_unique<kernel::DiscardingLog>(), clock};
  for (const PlannedPlugin* planned : plan.plugins_of(KEEL_PLUGIN_STORAGE)) {
    // A wrapper keeps no store, so its check reads only what its settings name.
    const auto& factory = planned->plugin->table<Factory<Storage>>();
    if (factory.wrap == nullptr || factory.check == nullptr) continue;
    const auto checked =
        start_step(*planned, [&] { return factory.check(hosts.add(*planned), CheckMode::verify); });
    if (!checked) return checked.error();
  }
  for (const PlannedPlugin* planned : plan.plugins_of(KEEL_PLUGIN_REPLICATION)) {
    if (const auto made = create<Replication>(*planned, hosts); !made) return made.error();
  }
  for (const PlannedPlugin* planned : plan.plugins_of(KEEL_PLUGIN_TRANSPORT)) {
    if (const auto made = create<Transport>(*planned, hosts); !made) return made.error();
  }
  return {};
}

Node::Node(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Node::~Node() = default;

void Node::prepare_to_stop() { parts_->prepare_to_stop(); }

const std::vector<Endpoint>& Node::endpoints() const { return parts_->endpoints(); }

const broker::Components* Node::components() const { return parts_->components(); }

std::vector<FilterExpression> Node::filters_in_use() const { return parts_->filters_in_use(); }

Result<std::vector<std::string>> Node::reload(Result<Plan> wanted) {
  return parts_->reload(std::move(wanted));
}

}  // namespace keel::node
