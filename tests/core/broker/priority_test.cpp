// Messages with a priority: each queue is one level.

#include "with_pops.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;

struct Priorities : WithPops {
  Priorities() {
    must(broker->catalog.put_topic("jobs", {4, 4, 6, false, {{"message.type", "PRIORITY"}}}));
    request.queue.topic = "jobs";
  }

  /// Each body is its priority.
  void send_levels(const Texts& levels) {
    for (const std::string& level : levels) {
      must(broker.send({"jobs", 0}, level, {{"_SYS_MSG_PRIORITY_", level}}));
    }
  }
};
KEEL_ON_EACH_STORAGE(Priorities);

TEST_P(Priorities, APopTakesTheHighestLevelFirst) {
  send_levels({"0", "2", "9", "1", "3"});
  const Popped all = pop();
  EXPECT_THAT(all.bodies(), ElementsAre("9", "3", "2", "1", "0"));
  EXPECT_EQ(all.messages.at(0).properties.at("_SYS_MSG_PRIORITY_"), "9");
}

TEST_P(Priorities, AMessageComesAgainAtItsOwnLevel) {
  send_levels({"2"});
  pop();
  send_levels({"1", "3"});
  broker.restart();
  broker.advance(1 * seconds);
  EXPECT_THAT(pop().bodies(), ElementsAre("3", "2", "1"));
}

TEST_P(Priorities, AGroupsFactorLetsLowLevelsThrough) {
  const auto low_ones_among_100 = [&](const char* group, const char* factor) {
    must(broker->catalog.put_group(group, {.attributes = {{"priority.factor", factor}}}));
    request.group = group;
    int low = 0;
    for (int i = 0; i < 100; ++i) low += pop(1).bodies().at(0) == "0" ? 1 : 0;
    return low;
  };
  send_levels(Texts(100, "0"));
  send_levels(Texts(100, "3"));
  EXPECT_EQ(low_ones_among_100("strict", "100"), 0);
  // Half of these pops start anywhere, and a quarter of those at the lowest level.
  EXPECT_NEAR(low_ones_among_100("fair", "50"), 12, 9);
  EXPECT_TRUE(fails(broker->catalog.put_group("g", {.attributes = {{"priority.factor", "101"}}}),
                    Cause::invalid_argument, "0 to 100"));
}

TEST_P(Priorities, OnlyWriteQueuesAreLevels) {
  must(broker->catalog.put_topic("jobs", {4, 2}));
  EXPECT_EQ(must(broker.send({"jobs", 0}, "x", {{"_SYS_MSG_PRIORITY_", "3"}})).queue_id, 1);
}

TEST_P(Priorities, APriorityThatIsNoLevelIsRefused) {
  for (const char* level : {"-1", "high", "99999999999"}) {
    EXPECT_TRUE(fails(broker.send({"jobs", 0}, "x", {{"_SYS_MSG_PRIORITY_", level}}),
                      Cause::invalid_message, level));
  }
}

TEST_P(Priorities, AMessageGroupGoesBeforeAPriority) {
  must(broker.send({"jobs", 0}, "x", {{"_SYS_MSG_PRIORITY_", "3"}, {"__SHARDINGKEY", "a"}}));
  EXPECT_FALSE(broker.read_all({"jobs", 0}).at(0).properties.contains("_SYS_MSG_PRIORITY_"));
}

}  // namespace
}  // namespace keel::test
