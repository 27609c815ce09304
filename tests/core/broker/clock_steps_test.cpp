// Steps of the wall clock, in both directions.

#include "broker/log/wall_times.hpp"
#include "replica_pair.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

constexpr TimeMs year = 365 * days;
constexpr PopRequest pop_for_a_minute{.group = "g", .queue = orders, .invisible_ms = 1 * minutes};

PropertyMap delayed_by(TimeMs delay) { return {{"TIMER_DELAY_MS", std::to_string(delay)}}; }
PropertyMap delivered_at(TimeMs time) { return {{"TIMER_DELIVER_MS", std::to_string(time)}}; }

TimeMs newest_store_time(TestBroker& broker) {
  return broker.read_all(orders).back().numbers.store_time;
}

/// Checks that the one leased message comes again exactly so long from now.
void expect_lease_to_last(TestBroker& broker, TimeMs time) {
  broker.advance(time - 1);
  EXPECT_THAT(must(broker.pop(pop_for_a_minute)), IsEmpty());
  broker.advance(1);
  const std::vector<LeaseId> again = must(broker.pop(pop_for_a_minute));
  ASSERT_THAT(again, SizeIs(1));
  EXPECT_EQ(again.front().taken_at, broker.now());
}

struct ClockStep : testing::TestWithParam<TimeMs> {
  const TimeMs step = GetParam();
  TestBroker broker{{.storage_settings = "retention = '72h'"}};
};
INSTANTIATE_TEST_SUITE_P(, ClockStep, testing::Values(year, -year),
                         [](const auto& one) { return one.param > 0 ? "ahead" : "back"; });

TEST_P(ClockStep, NewMessagesShowTheWallTimeAndOldOnesKeepTheirAge) {
  must(broker.send(orders, "before"));
  broker.advance(71 * hours);
  broker.step_wall_clock(step);
  EXPECT_THAT(broker.rig.log(), HasSubstr("the wall clock is 31536000.000 s"));
  broker.settle();
  broker.restart();
  broker.settle();
  must(broker.send(orders, "during"));
  EXPECT_EQ(newest_store_time(broker), broker.now());

  broker.step_wall_clock(-step);
  must(broker.send(orders, "after"));
  EXPECT_EQ(newest_store_time(broker), broker.now());
  EXPECT_THAT(broker.bodies(orders), ElementsAre("before", "during", "after"));

  broker.advance(2 * hours);
  broker.settle();
  EXPECT_THAT(broker.bodies(orders), ElementsAre("during", "after"));
}

TEST_P(ClockStep, ALeaseKeepsItsLengthThroughARestart) {
  must(broker.send(orders, "x"));
  must(broker.pop(pop_for_a_minute));
  broker.step_wall_clock(step);
  broker.stop();
  broker.rig.advance(20 * seconds);
  broker.start();
  expect_lease_to_last(broker, 40 * seconds);
  broker.step_wall_clock(-step);
  expect_lease_to_last(broker, 1 * minutes);
}

TEST_P(ClockStep, AChangedInvisibleTimeCountsFromNow) {
  must(broker.send(orders, "x"));
  const LeaseId first = must(broker.pop(pop_for_a_minute)).at(0);
  broker.step_wall_clock(step);
  const LeaseId second = must(broker->leases.hide("g", "orders", first, 5 * seconds));
  EXPECT_EQ(second.taken_at, broker.now());
  expect_lease_to_last(broker, 5 * seconds);
}

TEST_P(ClockStep, ADelayKeepsItsLength) {
  must(broker.send(orders, "early", delayed_by(1 * minutes)));
  broker.step_wall_clock(step);
  must(broker.send(orders, "late", delayed_by(1 * minutes)));
  broker.advance((1 * minutes) - 1);
  EXPECT_THAT(broker.bodies(orders), IsEmpty());
  broker.advance(1);
  EXPECT_THAT(broker.bodies(orders), ElementsAre("early", "late"));
}

TEST_P(ClockStep, AnInstantFollowsTheWallClock) {
  broker.step_wall_clock(step);
  must(broker.send(orders, "x", delivered_at(broker.now() + (1 * hours))));
  broker.step_wall_clock(-1 * hours);
  broker.restart();
  broker.advance(90 * minutes);
  broker.step_wall_clock(29 * minutes);
  broker.advance((1 * minutes) - 1);
  EXPECT_THAT(broker.bodies(orders), IsEmpty());
  broker.advance(1);
  EXPECT_THAT(broker.bodies(orders), ElementsAre("x"));
}

TEST_P(ClockStep, RecallHandlesOutliveIt) {
  const std::string first = must(broker.send(orders, "a", delayed_by(1 * hours))).recall_handle;
  broker.step_wall_clock(step);
  const std::string second = must(broker.send(orders, "b", delayed_by(1 * hours))).recall_handle;
  const std::string third =
      must(broker.send(orders, "c", delivered_at(broker.now() + (1 * hours)))).recall_handle;
  broker.step_wall_clock(-1 * minutes);
  for (const std::string& handle : {first, second, third}) {
    must(broker->recalling.recall("orders", handle));
  }
  broker.advance(2 * hours);
  EXPECT_THAT(broker.bodies(orders), IsEmpty());
}

TEST_P(ClockStep, NoMemberLapsesAndNoTransactionIsGivenUp) {
  const auto client = broker.connect({.client_id = "one", .consumers = {{.group = "g"}}});
  must(broker.send(orders, "half", {{"TRAN_MSG", "true"}, {"PGROUP", "absent"}}));
  broker.step_wall_clock(step);
  must(broker.send(orders, "half", {{"TRAN_MSG", "true"}, {"PGROUP", "absent"}}));
  broker.advance(1 * minutes);
  EXPECT_THAT(broker->membership.members("g"), ElementsAre("one"));
  EXPECT_EQ(broker->inspecting.vitals().open_transactions, 2U);
}

TEST_P(ClockStep, SearchesGoByTheTimesThatMessagesShow) {
  std::vector<TimeMs> times;
  for (const TimeMs next_step : {TimeMs{0}, step, -step, TimeMs{0}}) {
    times.push_back(broker.now());
    must(broker.send(orders, std::to_string(times.size() - 1), {{"KEYS", "k"}}));
    broker.advance(1 * minutes);
    broker.step_wall_clock(next_step);
    broker.advance(1 * minutes);
  }
  broker.restart();

  for (QueueOffset offset = 0; const TimeMs time : times) {
    EXPECT_EQ(must(broker->offsets.offset_at(orders, time)), offset);
    EXPECT_EQ(must(broker->offsets.offset_at(orders, time + 1)), offset + 1);
    Texts found;
    must(broker->finding.by_key(
        {.topic = "orders", .key = "k", .earliest = time - 1, .latest = time + 1},
        [&](const Message& message) { found.emplace_back(message.body); }));
    EXPECT_THAT(found, ElementsAre(std::to_string(offset++)));
  }
  EXPECT_EQ(must(broker->offsets.offset_at(orders, 0)), 0);
  EXPECT_EQ(must(broker->offsets.offset_at(orders, broker.now() + (1 * hours))), 4);
}

TEST_P(ClockStep, AFailoverToAReplicaWithAnotherWallTimeChangesNoLength) {
  ReplicaPair pair;
  pair.follower.step_wall_clock(step);
  must(pair.leader.send(orders, "old"));
  must(pair.leader.pop(pop_for_a_minute));
  pair.advance(10 * seconds);

  // It starts again while the log is idle, so only the leader's greeting tells it the time.
  pair.follower.restart();
  pair.to_follower.broker->follow_log_time(pair.to_leader.broker->log_time());
  pair.advance(10 * seconds);
  pair.fail_over();
  pair.follower.settle();

  expect_lease_to_last(pair.follower, 40 * seconds);
  must(pair.follower.send(orders, "new"));
  EXPECT_THAT(pair.follower.bodies(orders), ElementsAre("old", "new"));
  EXPECT_EQ(newest_store_time(pair.follower), pair.follower.now());
}

TEST(ClockSteps, ATimeThatWasShownTwiceMeansTheFirst) {
  TestBroker broker{{}};
  const TimeMs start = broker.now();
  for (int round = 0; round < 2; ++round) {
    for (int i = 0; i < 3; ++i) {
      must(broker.send(orders, "x"));
      broker.advance(1 * minutes);
    }
    if (round == 0) broker.step_wall_clock(-3 * minutes);
  }
  EXPECT_EQ(must(broker->offsets.offset_at(orders, start)), 0);
  EXPECT_EQ(must(broker->offsets.offset_at(orders, start + (1 * minutes))), 1);
  EXPECT_EQ(must(broker->offsets.offset_at(orders, broker.now())), 6);
}

TEST(ClockSteps, AStepBackWhileTheBrokerIsDownStretchesNoLease) {
  TestBroker broker{{}};
  must(broker.send(orders, "x"));
  must(broker.pop(pop_for_a_minute));
  broker.stop();
  broker.rig.step_wall_clock(-year);
  broker.start();
  expect_lease_to_last(broker, 1 * minutes);
}

TEST(ClockSteps, TheirRowsAreLimited) {
  TestBroker broker{{.storage = "memory"}};
  for (std::size_t i = 0; i < broker::max_clock_steps + 10; ++i) {
    broker.advance(1);
    broker.step_wall_clock(1 * seconds);
  }
  EXPECT_EQ(broker->log.read()->clock_steps.size(), broker::max_clock_steps);
  must(broker.send(orders, "x"));
  EXPECT_EQ(newest_store_time(broker), broker.now());
}

}  // namespace
}  // namespace keel::test
