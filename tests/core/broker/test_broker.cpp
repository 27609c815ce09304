#include "test_broker.hpp"

#include <fmt/core.h>

#include <future>

#include <keel/forwarding_storage.hpp>
#include "broker/settings.hpp"

namespace keel::test {
namespace {

/// Lets a test steer what the broker sees of its storage.
class SteeredStorage final : public ForwardingStorage {
 public:
  SteeredStorage(std::unique_ptr<Storage> inner, const TestBroker& test)
      : ForwardingStorage(std::move(inner)), test_(test) {}

  /// Keeps the free bytes true, since they decide what fits, and makes up the disk's size.
  std::optional<Space> space() const override {
    std::optional<Space> space = ForwardingStorage::space();
    if (space) space->total = space->free * 100 / test_.free_percent.load();
    return space;
  }

  Position retention_goal() override {
    if (test_.between_chores) test_.between_chores();
    return ForwardingStorage::retention_goal();
  }

 private:
  const TestBroker& test_;
};

}  // namespace

std::string to_properties(const PropertyMap& properties) {
  std::string text;
  for (const auto& [name, value] : properties) append_property(text, name, value);
  return text;
}

Received::Received(const Message& message)
    : topic(message.topic), body(message.body), numbers(message) {
  for (std::string_view rest = message.properties; const auto next = next_property(rest);) {
    EXPECT_TRUE(properties.emplace(next->name, next->value).second) << next->name << " is repeated";
  }
  numbers.topic = numbers.body = numbers.properties = {};
}

Texts Pulled::bodies() const {
  Texts all;
  for (const Received& message : messages) all.push_back(message.body);
  return all;
}

TestBroker::TestBroker(Setup given) : setup(std::move(given)) {
  rig.advance(setup.starts_after);
  start();
}

broker::EngineConfig TestBroker::engine_config() {
  broker::EngineConfig made{rig.host(broker::broker_settings(), setup.broker)};
  made.memory = setup.memory;
  made.clock = clock_;
  made.log_retention_ms = log_retention_ms_;
  made.archive = setup.archive;
  std::vector<const keel_plugin*> plugins = setup.plugins;
  for (const char* table : {"filter.tag", "allocator.average"}) {
    plugins.push_back(&PluginRig::load(table));
  }
  for (const keel_plugin* plugin : plugins) {
    (plugin->kind == KEEL_PLUGIN_FILTER ? made.filters : made.allocators)
        .push_back({plugin, rig.host(*plugin)});
  }
  for (const auto& [name, toml] : setup.topics) {
    made.topics.push_back({name, rig.host(broker::topic_settings(), toml)});
  }
  for (const auto& [name, toml] : setup.groups) {
    made.groups.push_back({name, rig.host(broker::group_settings(), toml)});
  }
  return made;
}

void TestBroker::start() {
  if (!storage_) {
    std::string settings = setup.storage_settings;
    if (setup.storage != "memory") {
      // Under async flush, what falls due can be read as soon as `advance` returns.
      if (settings.find("flush =") == std::string::npos) settings += "\nflush = 'async'";
      settings += fmt::format("\npath = '{}'",
                              (setup.store.empty() ? directory.path() : setup.store).c_str());
    }
    const keel_plugin& plugin = PluginRig::load("storage." + setup.storage);
    const auto* factory = static_cast<const Factory<Storage>*>(plugin.table);
    const Host host = clock_->attach(rig.host(plugin, settings));
    if (factory->retention_ms != nullptr) log_retention_ms_ = factory->retention_ms(host);
    storage_ = std::make_unique<SteeredStorage>(must(factory->create(host)), *this);
  }
  const broker::EngineConfig plan = engine_config();
  routes_ = std::make_unique<routing::RouteTable>(plan.host);
  standalone_ = must(rig.create<Replication>("replication.standalone"));
  Replication& replication = setup.replication != nullptr ? *setup.replication : *standalone_;
  engine_ = must(
      broker::Engine::start(plan, *storage_, replication, *routes_, broker::Scheduling::by_hand));
}

void TestBroker::stop() {
  engine_.reset();
  if (setup.storage != "memory") storage_.reset();
}

void TestBroker::advance(TimeMs time) {
  rig.advance(time);
  engine_->run_due_work();
}

void TestBroker::step_wall_clock(TimeMs time) {
  rig.step_wall_clock(time);
  engine_->run_due_work();
}

void TestBroker::settle() {
  engine_->run_due_work();
  const auto synced = std::make_shared<std::promise<Status>>();
  auto ready = synced->get_future();
  storage_->sync(storage_->bounds().end, [synced](const Status& s) { synced->set_value(s); });
  must(ready.get());
  engine_->await_syncs();  // An earlier one's callback may not have run yet.
  engine_->run_due_work();
}

std::vector<Result<Receipt>> TestBroker::send_all(std::span<const Outgoing> messages) {
  const auto outcomes = std::make_shared<std::promise<std::vector<Result<Receipt>>>>();
  auto ready = outcomes->get_future();
  (*this)->producing.send(messages, [outcomes](auto all) { outcomes->set_value(std::move(all)); });
  return ready.get();
}

Result<Receipt> TestBroker::send(QueueName queue, std::string_view body,
                                 const PropertyMap& properties) {
  const std::string text = to_properties(properties);
  return send({{.topic = queue.topic, .queue_id = queue.id, .body = body, .properties = text}});
}

Status TestBroker::retry(const RetryRequest& request) {
  const auto outcome = std::make_shared<std::promise<Status>>();
  auto ready = outcome->get_future();
  (*this)->retrying.retry(request, [outcome](const Status& done) { outcome->set_value(done); });
  return ready.get();
}

Result<Pulled> TestBroker::pull(const PullRequest& request) {
  std::vector<Received> messages;
  const Result<PullResult> result = (*this)->pulling.pull(
      request, [&](const Message& message) { messages.emplace_back(message); });
  if (!result) return result.error();
  return Pulled{*result, std::move(messages)};
}

Result<Pulled> TestBroker::pull(QueueName queue, QueueOffset offset,
                                const FilterExpression& filter) {
  return pull({.group = "readers", .queue = queue, .offset = offset, .filter = &filter});
}

std::vector<Received> TestBroker::read_all(QueueName queue, const FilterExpression& filter) {
  std::vector<Received> all;
  for (QueueOffset offset = (*this)->offsets.bounds(queue).start;;) {
    const Pulled pulled = must(pull(queue, offset, filter));
    if (pulled.outcome == PullOutcome::nothing_new) return all;
    all.insert(all.end(), pulled.messages.begin(), pulled.messages.end());
    offset = pulled.next;
  }
}

Texts TestBroker::bodies(QueueName queue, const FilterExpression& filter) {
  return Pulled{{}, read_all(queue, filter)}.bodies();
}

Result<std::vector<LeaseId>> TestBroker::pop(const PopRequest& request) {
  std::vector<LeaseId> leases;
  const Result<PopResult> result = (*this)->popping.pop(request, [&](const Message& message) {
    leases.push_back({message.queue_id, message.offset});
  });
  if (!result) return result.error();
  for (LeaseId& lease : leases) lease.taken_at = result->taken_at;
  return leases;
}

void TestBroker::fill(std::size_t count, std::string_view properties) {
  const std::vector<Outgoing> messages(
      count, {{.topic = "orders", .body = "x", .properties = properties}});
  for (const Result<Receipt>& outcome : send_all(messages)) must(outcome);
}

std::shared_ptr<Client> TestBroker::connect(const Heartbeat& heartbeat) {
  auto client = std::make_shared<Client>();
  client->session = (*this)->membership.open_session(client);
  must((*this)->membership.heartbeat(client->session, heartbeat));
  return client;
}

}  // namespace keel::test
