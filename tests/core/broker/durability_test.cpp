#include <filesystem>
#include <random>

#include "broker/state/state.hpp"
#include "test_broker.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

using Restarting = OnEachStorage;
KEEL_ON_EACH_STORAGE(Restarting);

TEST(AutoCreation, AChangeThatCannotBeStoredIsNotMade) {
  TestBroker broker{{.storage = "memory"}};
  // After a later epoch, the log takes nothing more from this broker.
  const RecordDraft record{.queue = 1};
  Placement placement;
  const LogBounds log = broker.storage().bounds();
  must(broker.storage().append({.epoch = log.epoch + 1, .time = log.time, .records = {&record, 1}},
                               {&placement, 1}));

  EXPECT_FALSE(broker->catalog.set_auto_creation({.topics = false, .groups = false}).ok());

  EXPECT_TRUE(broker->catalog.auto_creation().topics);
  EXPECT_TRUE(broker->catalog.auto_creation().groups);
  EXPECT_THAT(broker.routes().route("TBW102"), testing::SizeIs(1));
}

TEST_P(Restarting, TopicsGroupsOffsetsAndMessagesAreKept) {
  const TopicConfig topic{3, 2, permission::write, true, {{"owner", "billing"}}};
  const GroupConfig group{.may_broadcast = false, .ordered = true, .max_retries = 3};
  must(broker->catalog.put_topic("t", topic));
  must(broker->catalog.put_group("g", group));
  must(broker.send(orders, "before"));
  must(broker->offsets.commit("g", orders, 1));
  const Epoch epoch = broker.storage().bounds().epoch;

  broker.restart();
  EXPECT_EQ(broker->catalog.find_topic("t"), topic);
  EXPECT_EQ(broker->catalog.find_group("g"), group);
  EXPECT_EQ(broker->offsets.committed("g", orders), 1);
  EXPECT_EQ(broker.routes().route("t").at(0).read_queues, 3);
  EXPECT_EQ(must(broker.send(orders, "after")).offset, 1);
  EXPECT_THAT(broker.bodies(orders), ElementsAre("before", "after"));
  EXPECT_GT(broker.storage().bounds().epoch, epoch);
}

TEST_P(Restarting, TheConfigurationHasTheLastWord) {
  must(broker.send(orders, "kept"));
  broker.setup.topics["orders"] = "queues = 6\nwrite_queues = 4\naccess = 'read'";
  broker.setup.groups["g"] = "broadcast = false";
  broker.restart();

  EXPECT_EQ(broker->catalog.find_topic("orders"), (TopicConfig{6, 4, permission::read}));
  EXPECT_EQ(broker->catalog.find_group("g"), GroupConfig{.may_broadcast = false});
  EXPECT_THAT(broker.bodies(orders), ElementsAre("kept"));
}

TEST_P(Restarting, StateOutlivesTheLogThatRetentionDeleted) {
  TestBroker small{{.storage = GetParam(), .storage_settings = "retention_size = '2MiB'"}};
  must(small->catalog.put_topic("quiet", {1, 1}));
  must(small.send({"quiet", 0}, "expires"));
  must(small->offsets.commit("g", {"quiet", 0}, 1));
  for (int i = 0; i < 100; ++i) {
    must(small.send(orders, std::string(100'000, 'x')));
    small.settle();
  }
  const LogBounds log = small.storage().bounds();
  EXPECT_LT(log.end - log.start, 3 << 20);

  small.restart();
  EXPECT_EQ(small->offsets.committed("g", {"quiet", 0}), 1);
  EXPECT_EQ(small->offsets.bounds({"quiet", 0}), (QueueBounds{1, 1}));
  EXPECT_EQ(small->offsets.starting_point("new", orders), std::nullopt);
  const Pulled late = must(small.pull(orders, 0));
  EXPECT_EQ(late.outcome, PullOutcome::moved);
  EXPECT_GT(late.next, 0);
}

TEST(Retention, AnExpiredQueueKeepsItsOffsetsWhenTheIndexesAreLost) {
  TestBroker broker{{}};
  for (int i = 0; i < 3; ++i) must(broker.send(orders, "old"));
  broker.advance(71 * hours);
  broker.settle();
  EXPECT_EQ(broker->offsets.bounds(orders), (QueueBounds{0, 3}));
  broker.advance(2 * hours);
  broker.settle();
  EXPECT_EQ(broker->offsets.bounds(orders), (QueueBounds{3, 3}));

  broker.stop();
  ASSERT_GT(std::filesystem::remove_all(broker.directory.path() / "index"), 0);
  broker.start();
  EXPECT_EQ(must(broker.send(orders, "new")).offset, 3);
}

TEST(PowerCut, AConsumerThatWasAheadOfTheLogIsSentBack) {
  TestBroker broker{{.groups = {{"readers", ""}}}};
  must(broker.send(orders, "kept"));
  broker.stop();
  // Without this file, the storage cannot tell how much of the log was lost.
  ASSERT_TRUE(std::filesystem::remove(broker.directory.path() / "synced"));
  broker.start();
  broker.restart();  // As when the first start fails, and so serves nobody.
  for (const char* body : {"new 1", "new 2", "new 3"}) must(broker.send(orders, body));

  const Pulled ahead = must(broker.pull(orders, 3));
  EXPECT_EQ(ahead.outcome, PullOutcome::moved);
  EXPECT_EQ(ahead.next, 1);
  EXPECT_EQ(must(broker.pull(orders, 1)).next, 4);
  EXPECT_THAT(must(broker.pull(orders, 3)).bodies(), ElementsAre("new 3"));

  broker.advance(5 * minutes);  // Until then, its making could be among what was lost.
  const FilterExpression all;
  const PullRequest newcomer{.group = "new", .queue = orders, .offset = 3, .filter = &all};
  EXPECT_EQ(must(broker.pull(newcomer)).outcome, PullOutcome::found);
}

TEST(PowerCut, AConsumerIsSentBackEvenIfRetentionHasPassedTheRecoveredEnd) {
  TestBroker broker{{.storage_settings = "retention_size = '256KiB'", .groups = {{"readers", ""}}}};
  must(broker.send(orders, "kept"));
  broker.stop();
  ASSERT_TRUE(std::filesystem::remove(broker.directory.path() / "synced"));
  broker.start();
  for (int i = 0; i < 40; ++i) {
    must(broker.send(orders, std::string(20'000, 'x')));
    broker.settle();
  }
  const QueueBounds bounds = broker->offsets.bounds(orders);
  ASSERT_GT(bounds.start, 1);
  EXPECT_EQ(must(broker.pull(orders, bounds.end - 1)).next, bounds.start);
}

TEST(PowerCut, EachBroadcastingMemberIsSentBack) {
  TestBroker broker{{.groups = {{"g", ""}}}};
  broker.stop();
  ASSERT_TRUE(std::filesystem::remove(broker.directory.path() / "synced"));
  broker.start();
  for (const char* body : {"new 0", "new 1"}) must(broker.send(orders, body));

  for (const char* id : {"a", "b"}) {
    const auto client = broker.connect({id, {}, {{"g", true, {{"orders"}}}}});
    EXPECT_EQ(must(broker.pull({client->session, "g", orders, 1})).outcome, PullOutcome::moved);
    EXPECT_EQ(must(broker.pull({client->session, "g", orders, 0})).next, 2);
  }
}

TEST(Snapshot, WhatIsSentBetweenItsChunksExpiresThoughNothingFollows) {
  TestBroker broker{{.storage_settings = "retention_size = '256KiB'"}};
  const auto outgrow_log = [&] {
    for (int i = 0; i < 40; ++i) must(broker.send(orders, std::string(20'000, 'x')));
  };
  outgrow_log();
  int calls = 0;
  broker.between_chores = [&] {
    if (++calls == 2) outgrow_log();
  };
  broker.settle();
  broker.settle();
  broker.between_chores = nullptr;

  ASSERT_EQ(broker->offsets.bounds(orders).end, 80);
  const LogBounds log = broker.storage().bounds();
  EXPECT_LT(log.end - log.start, 400 << 10);
}

TEST(Snapshot, AStateLargerThanTheRetentionSizeIsNotRewrittenWithoutEnd) {
  TestBroker broker{{.storage_settings = "retention_size = '256KiB'"}};
  for (int i = 0; i < 10'000; ++i) must(broker.send(orders, "", {{"TIMER_DELAY_SEC", "3600"}}));
  for (int i = 0; i < 3; ++i) broker.settle();
  const Position end = broker.storage().bounds().end;
  for (int i = 0; i < 3; ++i) broker.settle();
  EXPECT_EQ(broker.storage().bounds().end, end);
}

TEST(Snapshot, ChangesBetweenItsChunksAreNotLost) {
  using broker::Change;
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random{seed};
    broker::State live;
    std::string log;
    const auto change_some = [&](int count) {
      std::string changes;
      while (count-- > 0) {
        const broker::GroupQueue key{static_cast<broker::GroupId>(random() % 8), random() % 8};
        const auto operation =
            random() % 3 == 0 ? Change::Operation::erase : Change::Operation::put;
        Change::write(changes, live.offsets.number, operation, key, QueueOffset(random()));
        Change::write(changes, live.topics.number, operation, std::to_string(random() % 30),
                      broker::Topic{.id = static_cast<broker::TopicId>(random())});
      }
      must(live.apply(changes));
      log += changes;
    };
    const auto dump = [](const broker::State& state) {
      std::string all;
      broker::State::Cursor cursor;
      EXPECT_TRUE(state.write_snapshot(cursor, all, 1 << 20));
      return all;
    };

    change_some(200);
    log.clear();  // The snapshot starts here.
    broker::State::Cursor cursor;
    while (!live.write_snapshot(cursor, log, log.size() + 100)) change_some(3);

    broker::State replayed;
    must(replayed.apply(log));
    EXPECT_EQ(dump(replayed), dump(live)) << "seed " << seed;
  }
}

TEST(Snapshot, AChangeFromANewerVersionIsRefused) {
  std::string changes;
  broker::Change::write(changes, 200, broker::Change::Operation::put, 1, 2);
  EXPECT_TRUE(fails(broker::State{}.apply(changes), Cause::damaged, "table 200"));
}

/// Leads at once, and commits when the test says so.
struct SlowReplication final : Replication {
  Result<std::string> start(const ReplicationContext& context) override {
    listener = &context.broker;
    must(listener->lead({.epoch = 1}));
    return std::string{};
  }
  void appended() override {}
  void stored(Position end) override { stored_end = end; }
  void stop() override {}

  ReplicationListener* listener = nullptr;
  Position stored_end = 0;
};

struct Committing : testing::Test {
  Committing() {
    const Outgoing message{{.topic = "orders", .body = "x"}};
    broker->producing.send({&message, 1}, [&](auto all) { outcomes = std::move(all); });
  }

  SlowReplication replication;
  std::vector<Result<Receipt>> outcomes;
  TestBroker broker{{.storage = "memory", .replication = &replication}};
};

TEST_F(Committing, NothingIsAcknowledgedOrDeliveredBeforeItsCommit) {
  const Position end = replication.stored_end;
  bool woken = false;
  broker->waiting.wait(must(broker.pull(orders, 0)).wait_point, [&] { woken = true; });
  replication.listener->committed(end - 1);
  EXPECT_THAT(outcomes, IsEmpty());
  EXPECT_FALSE(woken);

  replication.listener->committed(end);
  EXPECT_TRUE(outcomes.at(0).ok());
  EXPECT_TRUE(woken);
  EXPECT_THAT(broker.bodies(orders), ElementsAre("x"));
}

TEST_F(Committing, AnUncommittedMessageIsInvisible) {
  EXPECT_EQ(broker->offsets.bounds(orders).end, 0);
  EXPECT_EQ(must(broker->offsets.offset_at(orders, broker.now() + 1)), 0);
  EXPECT_THAT(broker.bodies(orders), IsEmpty());
}

TEST_F(Committing, DemotionFailsWaitingSendsAndRefusesWrites) {
  replication.listener->follow(1);
  EXPECT_TRUE(fails(outcomes.at(0), Cause::unavailable));
  EXPECT_TRUE(fails(broker.send(orders, "y"), Cause::unavailable));
  EXPECT_TRUE(fails(broker->catalog.put_topic("t", {}), Cause::unavailable));

  must(replication.listener->lead({.epoch = 2}));
  must(broker->catalog.put_topic("t", {}));
}

TEST(SyncFlush, AnAcknowledgedSendIsReadableAtOnceAndAfterARestart) {
  TestBroker broker{{.storage_settings = "flush = 'sync'"}};
  must(broker.send(orders, "x"));
  EXPECT_THAT(broker.bodies(orders), ElementsAre("x"));
  broker.restart();
  EXPECT_THAT(broker.bodies(orders), ElementsAre("x"));
}

}  // namespace
}  // namespace keel::test
