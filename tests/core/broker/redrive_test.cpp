#include <thread>

#include "support/becomes.hpp"
#include "with_pops.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

struct Redrives : WithPops {
  static constexpr QueueName retry_queue{"%RETRY%g", 0};

  /// Sends each, and has group "g" give it up.
  void bury(const Texts& bodies, const char* topic = "orders", const PropertyMap& properties = {}) {
    for (const std::string& body : bodies) {
      const Receipt sent = must(broker.send({topic, 0}, body, properties));
      must(broker.retry({.group = "g", .position = sent.position, .delay_level = -1}));
      must(broker->offsets.commit("g", {topic, 0}, sent.offset + 1));
    }
  }

  RedriveResult redrive(QueueOffset from = 0, QueueOffset end = 1'000'000, bool to_topic = false) {
    return must(broker->redriving.redrive({"g", 0, from, end, to_topic},
                                          [](std::string_view) { return Status{}; }));
  }

  std::vector<std::pair<QueueOffset, QueueOffset>> ranges() const {
    std::vector<std::pair<QueueOffset, QueueOffset>> all;
    for (const auto [first, end] : broker->redriving.redriven("g", 0)) all.emplace_back(first, end);
    return all;
  }

  std::shared_ptr<Client> join_as_puller() {
    return broker.connect({"puller", {}, {{"g", false, {{"orders"}, {"%RETRY%g"}}}}});
  }
};
KEEL_ON_EACH_STORAGE(Redrives);

TEST_P(Redrives, EachMessageIsRecordedAndComesOnce) {
  using testing::Pair;
  bury({"0", "1", "2", "3", "4"});
  EXPECT_EQ(redrive(3, 4).redriven, 1);
  EXPECT_EQ(redrive(1, 2).redriven, 1);
  broker.restart();
  EXPECT_EQ(redrive(1, 2).redriven, 0);
  EXPECT_THAT(ranges(), ElementsAre(Pair(1, 2), Pair(3, 4)));
  EXPECT_EQ(redrive().redriven, 3);
  EXPECT_THAT(ranges(), ElementsAre(Pair(0, 5)));
  EXPECT_EQ(broker->log.read()->redriven.size(), 1);
  EXPECT_EQ(broker->offsets.committed("g", {"%DLQ%g", 0}), 5);
  EXPECT_THAT(broker.bodies(retry_queue), ElementsAre("3", "1", "0", "2", "4"));
}

TEST_P(Redrives, WhatAnOlderReleaseMarkedWithAnOffsetStaysRedriven) {
  bury({"0", "1", "2"});
  must(broker->offsets.commit("g", {"%DLQ%g", 0}, 2));
  EXPECT_THAT(ranges(), ElementsAre(testing::Pair(0, 2)));
  EXPECT_EQ(redrive().redriven, 1);
  EXPECT_THAT(broker.bodies(retry_queue), ElementsAre("2"));
}

TEST_P(Redrives, SeveralAtOnceRepeatNothing) {
  constexpr QueueOffset count = 3'000;
  bury({"first"});
  const std::string origin = to_properties({{"RETRY_TOPIC", "orders"}});
  broker.send_all(std::vector<Outgoing>(count - 1, {{.topic = "%DLQ%g", .properties = origin}}));
  std::atomic<std::int64_t> total = 0;
  const auto redrive_all = [&] {
    for (RedriveResult step; step.next < count; total += step.redriven) {
      step = redrive(step.next, count);
    }
  };
  std::array others{std::jthread{redrive_all}, std::jthread{redrive_all}};
  others = {};
  EXPECT_EQ(total, count);
  broker.settle();
  EXPECT_EQ(broker->offsets.bounds(retry_queue).end, count);
}

TEST_P(Redrives, APopGetsItUnderItsOwnTopicWithAFreshCount) {
  must(broker->catalog.put_group("g", {.retry_queues = 0, .max_retries = 1}));
  bury({"x"});
  int wakes = 0;
  wait(wakes);
  redrive();
  broker.settle();
  EXPECT_EQ(wakes, 1);
  for (int attempt = 0; attempt < 2; ++attempt, broker.advance(100)) {
    const Popped popped = pop();
    ASSERT_THAT(popped.bodies(), ElementsAre("x"));
    EXPECT_EQ(popped.messages[0].topic, "orders");
    EXPECT_EQ(popped.messages[0].numbers.reconsume_times, attempt);
  }
  EXPECT_THAT(pop().messages, IsEmpty());
  broker.settle();

  EXPECT_EQ(redrive().redriven, 1) << "it died again";
  broker.settle();
  EXPECT_TRUE(ack(must(change(pop().lease(), 50))));
  EXPECT_EQ(broker->log.read()->leases.size(), 0);
  EXPECT_THAT(broker.bodies(orders), ElementsAre("x"));
}

TEST_P(Redrives, EachTopicsPopsGetOnlyTheirOwn) {
  must(broker->catalog.put_topic("refunds", {}));
  request.order = Order::by_message_group;
  bury({"refund"}, "refunds");
  bury({"order"});
  redrive();
  broker.settle();
  EXPECT_THAT(pop().bodies(), ElementsAre("order"));
  request.queue.topic = "refunds";
  EXPECT_THAT(pop().bodies(), ElementsAre("refund"));
  EXPECT_THAT(pop().messages, IsEmpty());
}

TEST_P(Redrives, OneThatNoFilterSelectsIsADeadLetterAgainAndHoldsUpNoOther) {
  bury({"unwanted"}, "orders", {{"TAGS", "b"}});
  bury({"wanted"}, "orders", {{"TAGS", "a"}});
  redrive();
  broker.settle();
  const FilterExpression filter{.text = "a"};
  request.filter = &filter;
  request.order = Order::by_queue;
  EXPECT_THAT(pop().bodies(), ElementsAre("wanted"));
  EXPECT_THAT(broker.bodies({"%DLQ%g", 0}), ElementsAre("unwanted", "wanted", "unwanted"));
}

TEST_P(Redrives, APopLeavesItToAMemberThatPullsTheRetries) {
  bury({"x"});
  const auto puller = join_as_puller();
  redrive();
  broker.settle();
  EXPECT_THAT(pop().messages, IsEmpty());
  broker->membership.close_session(puller->session);
  EXPECT_THAT(pop().bodies(), ElementsAre("x"));

  const FilterExpression all;
  const Pulled stale = must(broker.pull({.group = "g", .queue = retry_queue, .filter = &all}));
  EXPECT_EQ(stale.outcome, PullOutcome::moved);
  EXPECT_EQ(stale.next, 1);
}

TEST_P(Redrives, AGroupThatTurnsToPullingGetsWhatItsPopsLeft) {
  bury({"left", "done"});
  redrive();
  broker.settle();
  ack(pop().lease(1));
  broker.advance(100);
  join_as_puller();
  EXPECT_TRUE(
      becomes([&] { return broker.bodies(retry_queue); }, ElementsAre("left", "done", "left")));
  EXPECT_EQ(broker->offsets.committed("g", retry_queue), 2);
  EXPECT_EQ(broker->log.read()->leases.size(), 0);
}

TEST_P(Redrives, APullingMemberGetsWhatPopsLeftInTheTopicOnceTheyHaveStopped) {
  const FilterExpression only_a{.text = "a"};
  const FilterExpression others{.text = "b || c"};
  request.filter = &others;
  pop();
  for (const char* body : {"a-acked", "a-failed", "b-kept", "c-kept"}) {
    must(broker.send(orders, body, {{"TAGS", std::string{body[0]}}}));
  }
  request.filter = &only_a;
  ack(pop().lease(0));

  const Heartbeat beat{"puller", {}, {{"g", false, {{"orders", {.text = "b"}}, {"%RETRY%g"}}}}};
  const auto puller = broker.connect(beat);
  for (int beats = 0; beats < 10; ++beats) {
    if (beats == 3) {
      EXPECT_THAT(broker.bodies(retry_queue), IsEmpty());
    }
    broker.advance(30 * seconds);
    must(broker->membership.heartbeat(puller->session, beat));
  }
  EXPECT_TRUE(
      becomes([&] { return broker.bodies(retry_queue); }, ElementsAre("a-failed", "b-kept")));
  EXPECT_EQ(broker.read_all(retry_queue).at(0).properties.at("RETRY_TOPIC"), "orders");
  EXPECT_EQ(broker->log.read()->leases.size(), 0);
}

TEST_P(Redrives, WhatALatePopTookFromAPullingGroupComesWhenItsLeaseEnds) {
  must(broker.send(orders, "late"));
  pop();
  const auto puller = join_as_puller();
  must(broker.pull({puller->session, "g", orders, 1}));
  broker.advance(1 * seconds);
  join_as_puller();
  EXPECT_TRUE(becomes([&] { return broker.bodies(retry_queue); }, ElementsAre("late")));
}

TEST_P(Redrives, OneThatNobodyWouldReceiveIsRefused) {
  bury({"x"});
  const auto lite = broker.connect({"lite", {}, {{"g", false, {{"orders"}}, ConsumerStyle::pull}}});
  EXPECT_THAT(redrive().refusal, testing::HasSubstr("do not read its retry topic"));
  broker->membership.close_session(lite->session);
  must(broker->deleting.delete_topic("orders"));
  EXPECT_THAT(redrive().refusal, testing::HasSubstr("does not exist"));
  join_as_puller();
  EXPECT_EQ(redrive().redriven, 1);
}

TEST_P(Redrives, ToTheTopicItIsTakenWhateverTheType) {
  for (const char* type : {"TRANSACTION", "DELAY", "FIFO"}) {
    must(broker->catalog.put_topic(type, {1, 1}));
    bury({"x"}, type);
    must(broker->catalog.put_topic(type, {1, 1, 6, false, {{"message.type", type}}}));
    EXPECT_EQ(redrive(0, 9, true).redriven, 1);
    broker.settle();
    const std::vector<Received> both = broker.read_all({type, 0});
    ASSERT_THAT(both, SizeIs(2));
    EXPECT_EQ(both[1].numbers.reconsume_times, 0);
    EXPECT_EQ(both[1].properties, both[0].properties);
  }
}

TEST_P(Redrives, AMessageWhoseTopicIsGoneStaysAndHoldsUpNoOther) {
  must(broker->catalog.put_topic("refunds", {}));
  bury({"refund"}, "refunds");
  bury({"order"});
  must(broker->deleting.delete_topic("refunds"));
  const RedriveResult result = redrive(0, 9, true);
  EXPECT_EQ(result.refused, 1);
  EXPECT_THAT(result.refusal, testing::HasSubstr("refunds"));
  EXPECT_THAT(ranges(), ElementsAre(testing::Pair(1, 2)));
}

TEST_P(Redrives, TheRecordGoesWithTheDeadLetters) {
  bury({"0", "1"});
  redrive(1, 2);
  must(broker->deleting.delete_topic("%DLQ%g"));
  broker.advance(1 * minutes);
  EXPECT_EQ(broker->log.read()->redriven.size(), 0);
}

}  // namespace
}  // namespace keel::test
