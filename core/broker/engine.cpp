#include "broker/engine.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "broker/assigner.hpp"
#include "broker/directory.hpp"
#include "broker/errors.hpp"
#include "broker/log/recovery.hpp"
#include "broker/log/snapshots.hpp"
#include "broker/members.hpp"
#include "broker/offset_keeper.hpp"
#include "broker/puller.hpp"
#include "broker/sender.hpp"
#include "broker/settings.hpp"
#include "routing/route_table.hpp"

namespace keel::broker {
namespace {

/// These names travel inside properties and receipt handles, which have no escapes.
Status check_own_name(Host host, const char* setting) {
  const std::string_view name = host.text(setting);
  const auto is_plain = [](unsigned char c) { return c > ' '; };
  if (!name.empty() && name.size() <= max_topic_bytes && std::ranges::all_of(name, is_plain)) {
    return {};
  }
  return fail(Cause::invalid_argument,
              "broker.{} \"{}\" is not valid. Use 1 to {} bytes with no spaces.", setting, name,
              max_topic_bytes);
}

Status check_names(const Blueprint& blueprint) {
  for (const char* setting : {"name", "cluster"}) {
    if (Status valid = check_own_name(blueprint.host, setting); !valid) return valid;
  }
  for (const auto& [name, table] : blueprint.topics) {
    if (Status valid = Directory::check_topic(name, read_topic_config(table)); !valid) return valid;
  }
  for (const auto& [name, table] : blueprint.groups) {
    if (Status valid = Directory::check_group(name, read_group_config(table)); !valid) return valid;
  }
  return {};
}

}  // namespace

Status check(const Blueprint& blueprint) {
  if (const auto allocators = Allocators::create(blueprint.allocators); !allocators) {
    return allocators.error();
  }
  return check_names(blueprint);
}

struct Engine::Parts final : ReplicationListener {
  Parts(Blueprint given_blueprint, Storage& given_storage, Replication& given_replication,
        routing::RouteTable& given_routes, std::unique_ptr<Allocators> given_allocators)
      : blueprint(std::move(given_blueprint)),
        storage(given_storage),
        replication(given_replication),
        routes(given_routes),
        allocators(std::move(given_allocators)) {
    routes.add_own_broker(directory.identity());
    scheduler.add([this](TimeMs now) { return members.expire(now); });
    scheduler.add([this](TimeMs now) { return snapshots.run(now); });
  }

  Status lead(Epoch epoch) override {
    Result<State> state = recover(storage);
    if (!state) return state.error();
    const auto guard_tail = [&](Writer& writer) {
      if (storage.traits().tail_may_be_lost) TailGuard::arm(writer, storage);
    };
    if (Status opened = ledger.open(epoch, std::move(*state), guard_tail); !opened) return opened;
    if (Status opened = directory.open(); !opened) return opened;
    return declare();
  }

  void follow() override { ledger.close(); }
  void committed(Position end) override { commits.committed(end); }

  /// The configuration has the last word at each start.
  Status declare() {
    for (const auto& [name, table] : blueprint.topics) {
      if (Status put = directory.put_topic(name, read_topic_config(table)); !put) return put;
    }
    for (const auto& [name, table] : blueprint.groups) {
      if (Status put = directory.put_group(name, read_group_config(table)); !put) return put;
    }
    return {};
  }

  void topic_changed(std::string_view name, const TopicConfig& config) {
    routes.put_own_topic(name, config);
    members.topic_changed(name);
  }

  const Blueprint blueprint;
  Storage& storage;
  Replication& replication;
  routing::RouteTable& routes;
  std::unique_ptr<Allocators> allocators;
  Host host = blueprint.host;

  Scheduler scheduler{host};
  Waiters waiters;
  Commits commits{storage, replication};
  Ledger ledger{storage, commits, waiters, scheduler, host};
  MessageReader messages{storage, commits};
  Snapshots snapshots{storage, ledger, commits, scheduler, host};

  Filters filters{blueprint.filters};
  Directory directory{ledger, host, std::bind_front(&Parts::topic_changed, this)};
  Members members{directory, filters, host};
  TailGuard tail_guard{ledger};

  Assigner assigner{*allocators, routes, members};
  OffsetKeeper offsets{ledger, messages, directory};
  Sender sender{ledger, commits, directory, host};
  Puller puller{directory, members, filters, messages, waiters, tail_guard};

  const BrokerServices services{.assigning = assigner,
                                .catalog = directory,
                                .membership = members,
                                .offsets = offsets,
                                .producing = sender,
                                .pulling = puller,
                                .waiting = waiters};
  std::jthread pacer;
};

Engine::Engine(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Result<std::unique_ptr<Engine>> Engine::start(const Blueprint& blueprint, Storage& storage,
                                              Replication& replication, routing::RouteTable& routes,
                                              Pace pace) {
  if (Status valid = check_names(blueprint); !valid) return valid.error();
  auto allocators = Allocators::create(blueprint.allocators);
  if (!allocators) return allocators.error();

  std::unique_ptr<Engine> engine{new Engine{
      std::make_unique<Parts>(blueprint, storage, replication, routes, std::move(*allocators))}};
  Parts& parts = *engine->parts_;
  if (Status started = replication.start(storage, parts); !started) return started.error();
  if (pace == Pace::own_thread) {
    parts.pacer = std::jthread{std::bind_front(&Scheduler::run, &parts.scheduler)};
  }
  return engine;
}

Engine::~Engine() {
  parts_->pacer = {};
  parts_->commits.drain();
  parts_->replication.stop();
  parts_->ledger.close();
}

const BrokerServices& Engine::services() const { return parts_->services; }

void Engine::run_due_work() { parts_->scheduler.run_due(); }

}  // namespace keel::broker
