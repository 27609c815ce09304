// A broker that copies another's log, with the test in the place of the replication plugin.

#include <keel/services/popping.hpp>

#include "test_broker.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct ByHand final : Replication {
  Result<std::string> start(const ReplicationContext& context) override {
    broker = &context.broker;
    broker->follow(1);
    return std::string{};
  }
  void stored(Position end) override {
    if (commits) broker->committed(end);
  }
  void appended() override {}
  void stop() override {}

  ReplicationListener* broker = nullptr;
  bool commits = true;
};

struct Following : OnEachStorage {
  void copy(std::size_t batch_bytes = 1 << 20) {
    while (slave.storage().bounds().end < master.storage().bounds().end) copy_once(batch_bytes);
  }

  void copy_once(std::size_t batch_bytes) {
    must(
        master.storage().read_raw(slave.storage().bounds().end, batch_bytes,
                                  [&](std::string_view bytes) { must(link.broker->copy(bytes)); }));
  }

  void promote() { must(link.broker->lead({.epoch = slave.storage().bounds().epoch + 1})); }

  void outrun_retention() {
    for (int i = 0; i < 60; ++i) {
      must(master.send({"orders", 1}, std::string(100'000, 'x')));
      master.settle();
    }
  }

  static constexpr const char* small = "retention_size = '2MiB'";
  ByHand link;
  TestBroker master{{.storage = "memory", .storage_settings = small}};
  TestBroker slave{{.storage = GetParam(), .storage_settings = small, .replication = &link}};
};
KEEL_ON_EACH_STORAGE(Following);

TEST_P(Following, WakesAndDeliversOnlyOnCommit) {
  copy();
  link.commits = false;
  bool woken = false;
  slave->waiting.wait(must(slave.pull(orders, 0)).wait_point, [&] { woken = true; });
  must(master.send(orders, "x"));
  copy();
  EXPECT_THAT(slave.bodies(orders), IsEmpty());
  EXPECT_FALSE(woken);

  link.broker->committed(slave.storage().bounds().end);
  EXPECT_THAT(slave.bodies(orders), ElementsAre("x"));
  EXPECT_TRUE(woken);
}

TEST_P(Following, AReaderThatIsAheadWaitsInsteadOfGoingBack) {
  copy();
  EXPECT_EQ(must(slave.pull(orders, 5)).outcome, PullOutcome::nothing_new);

  link.commits = false;
  must(master.send(orders, "delivered by the old leader"));
  copy();
  promote();
  const Pulled ahead = must(slave.pull(orders, 1));
  EXPECT_EQ(ahead.outcome, PullOutcome::nothing_new);
  EXPECT_EQ(ahead.next, 1);
  EXPECT_EQ(must(slave.pull(orders, 2)).outcome, PullOutcome::moved);
}

TEST_P(Following, ANewLeaderDoesNotPopWhatTheOldOneSawAcknowledged) {
  must(master.send(orders, "x"));
  must(master->offsets.commit("g", orders, 1));
  link.commits = false;
  copy();
  promote();
  must(slave->popping.pop({.group = "g", .queue = orders}, [](const Message&) {}));
  EXPECT_EQ(slave->offsets.committed("g", orders), 1);
}

TEST_P(Following, ANewLeaderKeepsMessagesForTheFiltersThatTheOldOneKnew) {
  const FilterExpression only_a{.text = "a"};
  const FilterExpression only_b{.text = "b"};
  must(master.pop({.group = "g", .queue = orders, .filter = &only_b}));
  must(master.send(orders, "b1", {{"TAGS", "b"}}));
  copy();
  slave.advance(10 * minutes);
  promote();
  slave.advance(10 * seconds);
  EXPECT_THAT(must(slave.pop({.group = "g", .queue = orders, .filter = &only_a})), IsEmpty());
  EXPECT_EQ(must(slave.pop({.group = "g", .queue = orders, .filter = &only_b})).size(), 1);
}

TEST_P(Following, TimersFireOnTheLeaderAloneAndSurviveAPromotion) {
  must(master.send(orders, "later", {{"TIMER_DELAY_SEC", "60"}}));
  copy();
  slave.advance(2 * minutes);
  EXPECT_THAT(slave.bodies(orders), IsEmpty());
  promote();
  slave.advance(1 * seconds);
  EXPECT_THAT(slave.bodies(orders), ElementsAre("later"));
}

TEST_P(Following, TruncationTakesBackMessagesOffsetsAndTopics) {
  must(master.send(orders, "kept"));
  must(master->offsets.commit("g", orders, 1));
  const Position fork = master.storage().bounds().end;
  must(master.send(orders, "cut"));
  must(master->offsets.commit("g", orders, 2));
  must(master->catalog.put_topic("t", {}));
  copy();
  EXPECT_EQ(slave.routes().route("t").size(), 1);

  must(link.broker->truncate(fork));
  EXPECT_THAT(slave.bodies(orders), ElementsAre("kept"));
  EXPECT_EQ(slave->offsets.committed("g", orders), 1);
  EXPECT_THAT(slave.routes().route("t"), IsEmpty());
}

TEST_P(Following, ServesNothingUntilItHoldsAWholeSnapshot) {
  must(master.send(orders, "expires"));
  outrun_retention();
  must(link.broker->restart_at(master.storage().bounds().start));
  copy_once(1);
  EXPECT_TRUE(fails(slave->catalog.availability(), Cause::unavailable));
  EXPECT_EQ(link.broker->memo(), std::nullopt);
  EXPECT_TRUE(fails(link.broker->lead({.epoch = 9}), Cause::damaged));

  copy();
  EXPECT_TRUE(slave->catalog.availability().ok());
  promote();
  EXPECT_EQ(must(slave.send(orders, "next")).offset, 1);
}

TEST_P(Following, RetentionFollowsTheLeadersSnapshots) {
  for (int i = 0; i < 60; ++i) {
    must(master.send(orders, std::string(100'000, 'x')));
    master.settle();
    copy();
    slave.settle();
  }
  const LogBounds log = slave.storage().bounds();
  EXPECT_LT(log.end - log.start, 4 << 20);
  slave.restart();
  EXPECT_TRUE(slave->catalog.availability().ok());
}

TEST_P(Following, StaysWholeWhenARestartedLeaderKeepsMoreThanItDoes) {
  TestBroker leader{{.storage_settings = "retention_size = '4MiB'"}};
  const auto send_and_copy = [&] {
    must(leader.send(orders, std::string(100'000, 'x')));
    leader.settle();
    while (slave.storage().bounds().end < leader.storage().bounds().end) {
      must(leader.storage().read_raw(slave.storage().bounds().end, 1, [&](std::string_view bytes) {
        must(link.broker->copy(bytes));
      }));
    }
    slave.settle();
  };
  for (int i = 0; i < 100; ++i) send_and_copy();
  must(leader.send(orders, "pending", {{"TIMER_DELAY_SEC", "3600"}}));
  leader.setup.storage_settings = "retention_size = '3MiB'";
  leader.restart();
  send_and_copy();
  slave.restart();
  EXPECT_TRUE(slave->catalog.availability().ok());
}

TEST_P(Following, ARetryIsNotAcknowledgedWithoutItsReplicas) {
  promote();
  const Position position = must(slave.send(orders, "x")).position;
  link.commits = false;
  std::vector<Status> answers;
  slave->retrying.retry({"g", position}, [&](const Status& status) { answers.push_back(status); });
  EXPECT_THAT(answers, IsEmpty());
  link.broker->admit(Error{Cause::unavailable, "too few"});
  EXPECT_TRUE(fails(answers.at(0), Cause::unconfirmed, "too few"));
  EXPECT_TRUE(fails(slave.retry({"g", position}), Cause::unavailable, "too few"));
}

}  // namespace
}  // namespace keel::test
