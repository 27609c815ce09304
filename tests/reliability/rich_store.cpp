#include "reliability/rich_store.hpp"

#include <keel/services/deleting.hpp>
#include <keel/services/locking.hpp>
#include <keel/services/offsets.hpp>
#include <keel/services/popping.hpp>
#include <keel/services/resetting.hpp>

#include "support/files.hpp"

namespace keel::test {
namespace {

struct MemoKeeper final : Replication {
  Result<std::string> start(const ReplicationContext& context) override {
    listener = &context.broker;
    must(listener->lead({.epoch = context.storage.bounds().epoch + 1,
                         .memo = "memo",
                         .follows_loss = context.storage.traits().tail_may_be_lost}));
    return std::string{};
  }
  void appended() override {}
  void stored(Position end) override { listener->committed(end); }
  void stop() override {}

  ReplicationListener* listener = nullptr;
};

void spoil(const std::filesystem::path& store, std::string_view body) {
  for (const std::filesystem::path& segment : std::filesystem::directory_iterator{store / "log"}) {
    std::string bytes = read_file(segment);
    if (const std::size_t at = bytes.find(body); at != std::string::npos) ++bytes[at];
    write_file(segment, bytes);
  }
}

}  // namespace

TestBroker::Setup rich_store_setup(const std::filesystem::path& store) {
  return {.storage_settings = "checkpoint_size = '4KiB'\nreserve = '0B'",
          .broker = "transaction_timeout = '1h'",
          .topics = {},
          .store = store,
          .starts_after = rich_store_age};
}

Result<Checkup> check_store(const std::filesystem::path& store, CheckMode mode) {
  PluginRig rig;
  const keel_plugin& plugin = PluginRig::load("storage.commitlog");
  return static_cast<const Factory<Storage>*>(plugin.table)
      ->check(rig.host(plugin, "path = '" + store.string() + "'"), mode);
}

void write_rich_store(const std::filesystem::path& store) {
  MemoKeeper replication;
  TestBroker::Setup setup = rich_store_setup(store);
  setup.replication = &replication;
  setup.starts_after = 0;
  TestBroker broker{setup};
  must(broker->catalog.put_topic(
      "orders", {.read_queues = 2, .write_queues = 2, .attributes = {{"message.type", "MIXED"}}}));
  must(broker->catalog.put_group("billing", {.max_retries = 7, .start = GroupStart::first}));
  must(broker->catalog.put_group("readers", {}));
  must(broker.send(orders, "expired"));
  must(broker.send(orders, "carried", {{"TIMER_DELAY_MS", std::to_string(100 * hours)}}));
  broker.advance(20 * hours);
  must(broker.send({"orders", 1}, "old"));
  broker.advance(rich_store_age - (20 * hours));
  broker.settle();

  must(broker.send(orders, "paid", {{"TAGS", "t"}, {"KEYS", "k"}, {"UNIQ_KEY", "u"}}));
  must(broker.send(orders, "spoilt"));
  const Receipt failed = must(broker.send(orders, std::string(5'000, 'x')));
  broker.stop();
  spoil(store, "spoilt");
  must(check_store(store, CheckMode::repair));
  broker.start();

  must(broker.pull(orders, 1));
  must(broker->offsets.commit("readers", orders, 2));
  must(broker.retry({.group = "readers", .position = failed.position}));
  must(broker.retry({.group = "readers", .position = failed.position, .delay_level = -1}));
  must(broker.send(orders, "half", {{"TRAN_MSG", "true"}, {"PGROUP", "shop"}}));
  must(broker->popping.pop({.group = "billing", .queue = orders, .max_messages = 1},
                           [](const Message&) {}));
  must(broker.pop({.group = "auditors", .queue = orders}));
  must(broker->assigning.set_mode("billing", "orders", {.pop = true, .shared_members = 3}));
  must(broker->locking.lock("readers", "holder", {&orders, 1}));
  const auto member = broker.connect({"member", {}, {{"replayers", false, {{"orders"}}}}});
  const auto broadcaster = broker.connect({"broadcaster", {}, {{"replayers", true, {{"orders"}}}}});
  must(broker.pull({broadcaster->session, "replayers", orders, 1}));
  must(broker->resetting.reset(
      {.group = "replayers", .topic = "orders", .queue_id = 0, .offset = 3}));
  const FilterExpression tagged{.text = "t"};
  must(broker.pull({.group = "failers", .queue = orders, .offset = 1, .filter = &tagged}));
  for (int letters = 0; letters < 2; ++letters) {
    must(broker.retry({.group = "failers", .position = failed.position, .delay_level = -1}));
  }
  must(broker->redriving.redrive({"failers", 0, 1, 2}, [](std::string_view) { return Status{}; }));
  broker.step_wall_clock(minutes);
  broker.advance(1);
  broker.step_wall_clock(-minutes);
  must(broker.routes().settings().put("section", "key", "value"));
  must(broker->catalog.put_topic("gone", {}));
  must(broker.send({"gone", 0}, "deleted"));
  must(broker->deleting.delete_topic("gone"));
  broker.stop();
}

}  // namespace keel::test
