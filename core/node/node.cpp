#include "node/node.hpp"

#include <fmt/core.h>

#include <deque>
#include <exception>
#include <keel/plugin.hpp>
#include <keel/replication.hpp>
#include <keel/services/inventory.hpp>
#include <keel/storage.hpp>
#include <ranges>
#include <string>
#include <utility>

#include "broker/engine.hpp"
#include "kernel/counters.hpp"
#include "kernel/log.hpp"
#include "kernel/plugin_host.hpp"
#include "routing/route_table.hpp"

namespace keel::node {
namespace {

/// Owns every host of one node, and what they share.
class Hosts {
 public:
  Hosts(std::unique_ptr<kernel::Log> log, const kernel::Clock& clock)
      : log_(std::move(log)), facilities_{.log = *log_, .clock = clock, .counters = counters_} {}

  Host add(std::string name, const kernel::Settings& settings = {}) {
    return hosts_.emplace_back(std::move(name), settings, facilities_).host();
  }

  Host add(const PlannedPlugin& planned) {
    return add(planned.plugin->id().title(), planned.settings);
  }

 private:
  std::unique_ptr<kernel::Log> log_;
  kernel::Counters counters_;
  kernel::Facilities facilities_;
  std::deque<kernel::PluginHost> hosts_;
};

class DiscardingLog final : public kernel::Log {
 public:
  void write(keel_log_level /*level*/, std::string_view /*line*/) override {}
};

broker::Blueprint draw_blueprint(const Plan& plan, Hosts& hosts) {
  broker::Blueprint blueprint{.host = hosts.add("broker", plan.broker)};
  for (const PlannedPlugin* filter : plan.plugins_of(KEEL_PLUGIN_FILTER)) {
    blueprint.filters.push_back({&filter->plugin->descriptor(), hosts.add(*filter)});
  }
  for (const PlannedPlugin* allocator : plan.plugins_of(KEEL_PLUGIN_ALLOCATOR)) {
    blueprint.allocators.push_back({&allocator->plugin->descriptor(), hosts.add(*allocator)});
  }
  for (const auto& [name, settings] : plan.topics) {
    blueprint.topics.push_back({name, hosts.add("topics." + name, settings)});
  }
  for (const auto& [name, settings] : plan.groups) {
    blueprint.groups.push_back({name, hosts.add("groups." + name, settings)});
  }
  return blueprint;
}

/// Runs one step of a plugin's start, so that its failure names the plugin.
template <typename Step>
auto start_step(const PlannedPlugin& planned, const Step& step) -> decltype(step()) {
  const auto blame = [&](Cause cause, std::string_view reason) {
    return Error{cause, fmt::format("cannot start {}: {}", planned.label(), reason)};
  };
  try {
    auto outcome = step();
    if (outcome) return outcome;
    return blame(outcome.error().cause, outcome.error().message);
  } catch (const std::exception& exception) {
    return blame(Cause::internal, exception.what());
  }
}

template <typename Interface>
Result<std::unique_ptr<Interface>> create(const PlannedPlugin& planned, Hosts& hosts) {
  const auto* factory = static_cast<const Factory<Interface>*>(planned.plugin->descriptor().table);
  return start_step(planned, [&] { return factory->create(hosts.add(planned)); });
}

}  // namespace

class Node::Parts final : private Inventory {
 public:
  Parts(Plan plan, std::unique_ptr<kernel::Log> log, const kernel::Clock& clock)
      : plan_(std::move(plan)),
        hosts_(std::move(log), clock),
        host_(hosts_.add("keel")),
        blueprint_(draw_blueprint(plan_, hosts_)),
        routes_(hosts_.add("routing"), plan_.name_servers) {}

  ~Parts() {
    if (is_ready_) host_.info("stopping");
    routes_.close();
    for (const auto& transport : transports_ | std::views::reverse) transport->stop();
  }

  Status start() {
    if (plan_.is_broker()) {
      if (Status started = start_broker(); !started) return started;
    }
    for (const PlannedPlugin* transport : plan_.plugins_of(KEEL_PLUGIN_TRANSPORT)) {
      if (Status started = start_transport(*transport); !started) return started;
    }
    if (routes_.has_unclaimed_name_servers()) {
      return Error{Cause::invalid_argument,
                   "name servers are named, by broker.nameservers, -n or NAMESRV_ADDR, but no "
                   "transport can call them. Add [transport.remoting], or set nameservers = []."};
    }
    is_ready_ = true;
    host_.info(fmt::format("version {} is running as a {}", KEEL_VERSION, plan_.purpose()));
    return {};
  }

  const std::vector<Endpoint>& endpoints() const { return endpoints_; }

 private:
  std::vector<LoadedPlugin> plugins() const override {
    std::vector<LoadedPlugin> loaded;
    for (const PlannedPlugin& planned : plan_.plugins) {
      const kernel::Plugin& plugin = *planned.plugin;
      loaded.push_back({plugin.id().kind_name(), plugin.id().name(), plugin.descriptor().version,
                        plugin.descriptor().summary, plugin.library()});
    }
    return loaded;
  }

  Status start_broker() {
    // Before the storage is opened, so that a mistake in the file leaves nothing on the disk.
    if (Status checked = broker::check(blueprint_); !checked) return checked;

    auto storage = create<Storage>(*plan_.plugins_of(KEEL_PLUGIN_STORAGE).front(), hosts_);
    if (!storage) return storage.error();
    storage_ = std::move(*storage);

    auto replication =
        create<Replication>(*plan_.plugins_of(KEEL_PLUGIN_REPLICATION).front(), hosts_);
    if (!replication) return replication.error();
    replication_ = std::move(*replication);

    auto engine = broker::Engine::start(blueprint_, *storage_, *replication_, routes_);
    if (!engine) return engine.error();
    engine_ = std::move(*engine);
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
        .routing = routes_,
        .inventory = *this,
        .broker = engine_ ? &engine_->services() : nullptr};
    const auto endpoints = start_step(planned, [&] { return (*transport)->start(context); });
    if (!endpoints) return endpoints.error();

    transports_.push_back(std::move(*transport));
    endpoints_.insert(endpoints_.end(), endpoints->begin(), endpoints->end());
    return {};
  }

  Plan plan_;
  Hosts hosts_;
  Host host_;
  broker::Blueprint blueprint_;
  routing::RouteTable routes_;

  // Destroyed from the bottom up. The engine goes first, because it fails the sends that still
  // wait, through callbacks into the stopped transports.
  std::unique_ptr<Storage> storage_;
  std::unique_ptr<Replication> replication_;
  std::vector<std::unique_ptr<Transport>> transports_;
  std::unique_ptr<broker::Engine> engine_;

  std::vector<Endpoint> endpoints_;
  bool is_ready_ = false;
};

Result<std::unique_ptr<Node>> Node::start(Plan plan, const kernel::Clock& clock) {
  auto log = kernel::open_log(plan.log);
  if (!log) return log.error();
  auto parts = std::make_unique<Parts>(std::move(plan), std::move(*log), clock);
  if (const Status started = parts->start(); !started) return started.error();
  return std::unique_ptr<Node>{new Node{std::move(parts)}};
}

Status Node::check(const Plan& plan) {
  if (!plan.is_broker()) return {};
  const kernel::SystemClock clock;
  Hosts hosts{std::make_unique<DiscardingLog>(), clock};
  return broker::check(draw_blueprint(plan, hosts));
}

Node::Node(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Node::~Node() = default;

const std::vector<Endpoint>& Node::endpoints() const { return parts_->endpoints(); }

}  // namespace keel::node
