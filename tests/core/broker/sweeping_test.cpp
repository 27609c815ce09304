// Long work takes effect in one small append, and what it leaves behind is erased in steps.
#include "test_broker.hpp"

namespace keel::test {
namespace {

using testing::IsEmpty;
using testing::SizeIs;

struct Sweeping : testing::Test {
  static constexpr int many = 3 * broker::rows_per_step;

  /// Leaves a row for each message.
  std::vector<LeaseId> lease_many() {
    broker.fill(many);
    std::vector<LeaseId> leases;
    for (int i = 0; i < many; ++i) leases.push_back(must(broker.pop(request)).at(0));
    return leases;
  }

  std::size_t lease_rows() const {
    const auto state = broker->log.read();
    return state->leases.size() + state->lease_ends.size() + state->cancelled_leases.size();
  }

  QueueBounds changes() { return broker.storage().queue_bounds(broker::changes_queue, end_of_log); }

  std::size_t largest_change() {
    std::size_t largest = 0;
    must(broker.storage().read_queue({broker::changes_queue, changes().start},
                                     [&](const Record& change) {
                                       largest = std::max(largest, change.payload.size());
                                       return Visit::proceed;
                                     }));
    return largest;
  }

  TestBroker broker{{}};
  PopRequest request{.group = "g", .queue = orders, .max_messages = 1, .invisible_ms = hours};
};

TEST_F(Sweeping, AResetOfManyLeasesIsOneSmallAppendAndSurvivesARestart) {
  const std::vector<LeaseId> leases = lease_many();
  const QueueOffset before = changes().end;
  must(broker->resetting.reset({.group = "g", .topic = "orders", .queue_id = 0, .offset = 5}));
  EXPECT_EQ(changes().end, before + 1);
  EXPECT_GT(lease_rows(), 0);

  broker.restart();
  EXPECT_EQ(must(broker->leases.ack("g", "orders", {&leases.back(), 1})).at(0), LeaseState::ended);
  EXPECT_EQ(broker->progress.measure("g", orders).unfinished, 5);

  int wakes = 0;
  const PopResult waiting = must(broker->popping.pop(request, [](const Message&) {}));
  broker->waiting.wait(waiting.wait_point, [&] { ++wakes; });
  broker.advance(0);
  EXPECT_EQ(wakes, 1);
  EXPECT_EQ(lease_rows(), 0);
  EXPECT_EQ(must(broker.pop(request)).at(0).offset, 5);
  EXPECT_LT(largest_change(), 100'000);
}

TEST_F(Sweeping, AResetThatMayNotSkipKeepsEarlierLeasesWhileItIsSwept) {
  const std::vector<LeaseId> leases = lease_many();
  must(broker->resetting.reset({"g", "orders", 0, 0, 2, /*may_skip=*/false}));
  EXPECT_EQ(must(broker->leases.ack("g", "orders", {&leases[1], 1})).at(0), LeaseState::current);
  broker.advance(hours);
  EXPECT_EQ(must(broker.pop(request)).at(0).offset, 0);
  EXPECT_EQ(must(broker.pop(request)).at(0).offset, 2);
}

TEST_F(Sweeping, ADeletedGroupIsGoneAtOnceAndItsRowsLater) {
  lease_many();
  must(broker.pop({.group = "other", .queue = orders}));
  must(broker->deleting.delete_group("g"));
  EXPECT_EQ(must(broker.pop(request)).at(0).offset, 0) << "a new group of that name starts afresh";

  broker.advance(10 * seconds);
  EXPECT_EQ(broker->log.read()->leases.size(), 2);
  EXPECT_EQ(lease_rows(), 4);
  EXPECT_LT(largest_change(), 100'000);
}

TEST_F(Sweeping, ANewLeaderErasesWhatADeletedTopicLeftBehind) {
  lease_many();
  must(broker->locking.lock("g", "holder", {&orders, 1}));
  must(broker->assigning.set_mode("g", "orders", {.pop = true}));
  must(broker->deleting.delete_topic("orders"));
  EXPECT_THAT(broker->inspecting.topics_read_by("g"), IsEmpty());
  EXPECT_FALSE(broker->assigning.mode("g", "orders").pop);

  broker.restart();
  EXPECT_EQ(broker->progress.measure("g", orders).lag, 0) << "the file has made the topic again";
  broker.advance(0);
  EXPECT_EQ(lease_rows(), 0);
  EXPECT_EQ(broker->log.read()->offsets.size(), 0);
  EXPECT_EQ(broker->log.read()->locks.size(), 0);
}

TEST_F(Sweeping, LeasesLeaveWithTheMessagesThatRetentionRemoves) {
  lease_many();
  broker.advance(11 * days);
  broker.settle();
  ASSERT_EQ(broker->offsets.bounds(orders).start, many);
  broker.advance(minutes);
  EXPECT_EQ(lease_rows(), 0);
}

TEST_F(Sweeping, ATransactionWithNobodyToAskDoesNotGrowTheLog) {
  for (int i = 0; i < 300; ++i)
    must(broker.send(orders, "half", {{"TRAN_MSG", "true"}, {"PGROUP", "shop"}}));
  const Position end = broker.storage().bounds().end;
  for (int check = 0; check < 10; ++check) broker.advance(30 * seconds);
  EXPECT_EQ(broker.storage().bounds().end, end);

  const auto producer = broker.connect({"producer", {"shop"}, {}});
  broker.advance(30 * seconds);
  broker.advance(seconds);
  EXPECT_THAT(producer->checks, SizeIs(300));
}

}  // namespace
}  // namespace keel::test
