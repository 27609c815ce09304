// What the broker reports of a consumer group's progress: its lag, and the fate of each message.

#include <gmock/gmock.h>

#include "test_broker.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;

struct Progress : testing::Test {
  /// The lag, and how much of it is in flight.
  using Counts = std::pair<std::int64_t, std::int64_t>;
  Counts counts(const char* group = "g") const {
    const QueueProgress progress = broker->progress.measure(group, orders);
    return {progress.lag, progress.in_flight};
  }

  std::vector<Fate> fates() const {
    std::vector<Fate> all;
    for (QueueOffset offset = 0; offset < broker->offsets.bounds(orders).end; ++offset) {
      all.push_back(must(broker->explaining.by_offset("g", orders, offset)).fate);
    }
    return all;
  }

  Fate fate_of(const char* id) const { return must(broker->explaining.by_id("", id)).at(0).fate; }

  void send(std::initializer_list<const char*> tags) {
    for (const char* tag : tags) must(broker.send(orders, "x", {{"TAGS", tag}}));
  }

  /// Pulls all from `offset` on, and commits.
  void consume(QueueOffset offset, const char* tag = "*") {
    const FilterExpression filter{FilterKind::tag, tag};
    const Pulled pulled =
        must(broker.pull({.group = "g", .queue = orders, .offset = offset, .filter = &filter}));
    must(broker->offsets.commit("g", orders, pulled.next));
  }

  void reset_to(QueueOffset offset) {
    must(broker->resetting.reset({"g", "orders", 0, 0, offset}));
  }

  TestBroker broker{{.groups = {{"g", ""}}}};
};

TEST_F(Progress, AcknowledgedMessagesAreNoLag) {
  broker.fill(210);
  const auto leases = must(broker.pop({.group = "g", .queue = orders, .max_messages = 200}));
  EXPECT_EQ(counts(), (Counts{210, 200}));
  must(broker->leases.ack("g", "orders", std::span{leases}.subspan(1)));
  EXPECT_EQ(counts(), (Counts{11, 1}));
  broker.advance(1 * minutes);
  EXPECT_EQ(counts(), (Counts{11, 0}));
  EXPECT_EQ(broker->progress.measure("g", orders).first_ready, 0);
}

TEST_F(Progress, ManyRunsOfLeasesAreCountedExactlyEvenWhileAResetIsSwept) {
  broker.fill(10'000);
  std::vector<LeaseId> odd;
  for (int pops = 0; pops < 10; ++pops) {
    for (const LeaseId& lease : must(broker.pop({"g", orders, 1'000}))) {
      if (lease.offset % 2 == 1) odd.push_back(lease);
    }
  }
  must(broker->leases.ack("g", "orders", odd));
  EXPECT_EQ(counts(), (Counts{5'000, 5'000}));
  reset_to(9'990);
  EXPECT_EQ(counts(), (Counts{10, 0}));
}

TEST_F(Progress, AnOffsetPastTheEndIsNoNegativeLag) {
  broker.fill(2);
  must(broker->offsets.commit("g", orders, 9));
  EXPECT_EQ(broker->progress.measure("g", orders).unfinished, 2);
  EXPECT_EQ(counts(), (Counts{0, 0}));
  EXPECT_TRUE(fails(broker->offsets.commit("g", orders, INT64_MAX), Cause::invalid_argument));
}

TEST_F(Progress, AGroupThatNeverCommittedShowsWhatItWouldReceive) {
  broker.fill(5);
  must(broker->catalog.put_group("last", {.start = GroupStart::last}));
  broker.connect({"c", {}, {{"g", false, {{"orders"}}}, {"last", false, {{"orders"}}}}});
  broker.connect({"d", {}, {{"broadcasts", true, {{"orders"}}}}});
  broker.restart();
  EXPECT_THAT(broker->inspecting.topics_read_by("g"), ElementsAre("orders"));
  EXPECT_THAT(broker->inspecting.groups_reading("orders"), ElementsAre("g", "last"));
  EXPECT_EQ(counts(), (Counts{5, 0}));
  EXPECT_EQ(counts("last"), (Counts{0, 0}));
}

TEST_F(Progress, AStoppedGroupsLagOnATopicThatIsMadeAgainShowsAtOnce) {
  send({"a"});
  consume(0);
  must(broker->deleting.delete_topic("orders"));
  must(broker->catalog.put_topic("orders", {2, 2}));
  broker.fill(2);
  EXPECT_THAT(broker->inspecting.topics_read_by("g"), ElementsAre("orders"));
  EXPECT_EQ(counts(), (Counts{2, 0}));
}

TEST_F(Progress, WhatNoBroadcastingMemberHasPulledIsNotCalledConsumed) {
  broker.fill(2);
  const auto member = broker.connect({"c", {}, {{"g", true, {{"orders"}}}}});
  must(broker.pull({member->session, "g", orders, 1}));
  EXPECT_THAT(fates(), ElementsAre(Fate::passed, Fate::consumed));
}

TEST_F(Progress, EachWayOfPassingAPulledMessageIsRememberedAcrossARestart) {
  using enum Fate;
  send({"a", "a", "b"});
  consume(1, "a");
  send({"a", "b"});
  consume(3, "b");
  send({"b", "b"});
  reset_to(6);
  broker.restart();
  EXPECT_THAT(fates(), ElementsAre(before_start, consumed, filtered_out, filtered_out, consumed,
                                   skipped, waiting));
  reset_to(2);
  consume(2);
  EXPECT_THAT(fates(), ElementsAre(before_start, consumed, consumed, consumed, consumed, consumed,
                                   consumed));
}

TEST_F(Progress, EachWayOfPassingAPoppedMessageIsRememberedAcrossARestart) {
  using enum Fate;
  must(broker->catalog.put_group("g", {.start = GroupStart::last}));
  const FilterExpression only_a{FilterKind::tag, "a"};
  const PopRequest request{.group = "g", .queue = orders, .filter = &only_a};
  send({"a"});
  must(broker.pop(request));
  send({"a", "b", "a"});
  const std::vector<LeaseId> leases = must(broker.pop(request));
  must(broker->leases.ack("g", "orders", {&leases.at(1), 1}));
  send({"a"});
  reset_to(5);
  broker.restart();
  EXPECT_THAT(fates(), ElementsAre(before_start, skipped, filtered_out, consumed, skipped));
}

TEST_F(Progress, ASeekAndAnOperatorsCommitSkipToo) {
  using enum Fate;
  broker.fill(5);
  const auto member = broker.connect({"c", {}, {{"g", false, {{"orders"}}}}});
  for (const QueueOffset offset : {0, 2})
    must(broker.pull({member->session, "g", orders, offset, 1}));
  must(broker->offsets.commit("g", orders, 3));
  broker.restart();
  must(broker->offsets.commit("g", orders, 4, Committer::consumer_or_operator));
  EXPECT_THAT(fates(), ElementsAre(consumed, skipped, consumed, skipped, waiting));
}

TEST_F(Progress, TheRecordStaysSmallAndSaysWhatItHasForgotten) {
  for (int i = 0; i < 100; ++i) {
    const std::string tag = std::to_string(i);
    send({tag.c_str()});
    consume(i, tag.c_str());
  }
  EXPECT_EQ(broker->log.read()->past_filters.size(), 32);
  EXPECT_EQ(fates().front(), Fate::passed);
  EXPECT_EQ(fates().back(), Fate::consumed);
  must(broker->deleting.delete_topic("orders"));
  broker.advance(1 * minutes);
  EXPECT_EQ(broker->log.read()->past_filters.size(), 0);
  EXPECT_EQ(broker->log.read()->histories.size(), 0);
}

TEST_F(Progress, ARunningConsumerThatCommitsPastWhatItPulledSkips) {
  using enum Fate;
  broker.fill(4);
  const auto member = broker.connect({"c", {}, {{"g", false, {{"orders"}}}}});
  must(broker.pull({member->session, "g", orders, 0, 1}));
  must(broker->offsets.commit("g", orders, 3));
  EXPECT_THAT(fates(), ElementsAre(consumed, skipped, skipped, waiting));
}

TEST_F(Progress, ANewMemberThatSeeksSkipsOnlyWhatNobodyWasGiven) {
  using enum Fate;
  broker.fill(5);
  const auto first = broker.connect({"c", {}, {{"g", false, {{"orders"}}}}});
  const auto second = broker.connect({"d", {}, {{"g", false, {{"orders"}}}}});
  must(broker.pull({first->session, "g", orders, 0, 2}));
  must(broker.pull({second->session, "g", orders, 4, 1}));
  must(broker->offsets.commit("g", orders, 5));
  EXPECT_THAT(fates(), ElementsAre(consumed, consumed, skipped, skipped, consumed));
}

TEST_F(Progress, WhatWasPulledBeforeARestartAndCommittedAfterItIsNotCalledSkipped) {
  broker.fill(2);
  const FilterExpression all{FilterKind::tag, "*"};
  must(broker.pull({.group = "g", .queue = orders, .filter = &all}));
  broker.restart();
  must(broker->offsets.commit("g", orders, 2));
  EXPECT_THAT(fates(), ElementsAre(Fate::passed, Fate::passed));
}

TEST_F(Progress, ARetryIsCountedFromTheStartThoughNobodyAskedForTheRetryTopic) {
  const Receipt sent = must(broker.send(orders, "fails"));
  must(broker.retry({.group = "g", .position = sent.position, .delay_level = 1}));
  EXPECT_THAT(broker->inspecting.topics_read_by("g"), ElementsAre("%RETRY%g"));
  EXPECT_EQ(broker->progress.waiting_retries("%RETRY%g"), 1);
  broker.advance(1 * seconds);
  EXPECT_EQ(broker->progress.waiting_retries("%RETRY%g"), 0);
  EXPECT_EQ(broker->progress.measure("g", {"%RETRY%g", 0}).lag, 1);
}

TEST_F(Progress, ARetryThatIsSentStraightToItsTopicIsCountedToo) {
  must(broker->catalog.put_topic("%RETRY%g", {1, 1}));
  must(broker.send({"%RETRY%g", 0}, "fails"));
  EXPECT_THAT(broker->inspecting.topics_read_by("g"), ElementsAre("%RETRY%g"));
}

TEST_F(Progress, ARecalledOrRolledBackMessageIsWithdrawn) {
  const auto send_as = [&](const char* id, PropertyMap properties) {
    properties["UNIQ_KEY"] = id;
    return must(broker.send(orders, "x", properties));
  };
  const Receipt recalled = send_as("recalled", {{"TIMER_DELAY_SEC", "1"}});
  send_as("delivered", {{"TIMER_DELAY_SEC", "1"}});
  const Receipt half = send_as("half", {{"TRAN_MSG", "true"}, {"PGROUP", "p"}});
  EXPECT_EQ(fate_of("half"), Fate::scheduled);

  must(broker->recalling.recall("orders", recalled.recall_handle));
  must(broker->transacting.decide({"p", half.offset, half.position}, Decision::roll_back));
  broker.advance(1 * seconds);
  EXPECT_EQ(fate_of("recalled"), Fate::withdrawn);
  EXPECT_EQ(fate_of("half"), Fate::withdrawn);
  EXPECT_EQ(fate_of("delivered"), Fate::waiting);

  must(broker->deleting.delete_topic("orders"));
  must(broker->catalog.put_topic("orders", {2, 2}));
  EXPECT_THAT(must(broker->explaining.by_id("", "delivered")), testing::IsEmpty());
}

TEST_F(Progress, AFailedMessageIsNotCalledConsumedOnceItsCopyIsDeleted) {
  for (const auto& [level, topic] : {std::pair{-1, "%DLQ%g"}, std::pair{1, "%RETRY%g"}}) {
    const Receipt sent = must(broker.send(orders, "fails", {{"UNIQ_KEY", topic}}));
    must(broker.retry({.group = "g", .position = sent.position, .delay_level = level}));
    consume(sent.offset);
    must(broker->deleting.delete_topic(topic));
    broker.restart();
    EXPECT_EQ(fate_of(topic), Fate::passed);
  }
  consume(must(broker.send(orders, "x", {{"UNIQ_KEY", "later"}})).offset);
  EXPECT_EQ(fate_of("later"), Fate::consumed);
}

TEST_F(Progress, WhatAConsumerPassesRightAfterARestartIsNotCalledConsumed) {
  using enum Fate;
  const FilterExpression everything;
  broker.fill(4);
  must(broker.pull({.group = "g", .queue = orders, .max_messages = 1, .filter = &everything}));
  must(broker->offsets.commit("g", orders, 1));
  broker.restart();
  consume(3);
  EXPECT_THAT(fates(), ElementsAre(consumed, passed, passed, consumed));
}

}  // namespace
}  // namespace keel::test
