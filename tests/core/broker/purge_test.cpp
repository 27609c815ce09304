// What a purge removes, and what it leaves.

#include "lite_clients.hpp"
#include "replica_pair.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

constexpr QueueName retry_queue{"%RETRY%g", 0};

std::pair<QueueOffset, QueueOffset> bounds_in(TestBroker& broker, QueueName queue = orders) {
  const QueueBounds bounds = broker->offsets.bounds(queue);
  return {bounds.start, bounds.end};
}

Texts readable_in(TestBroker& broker, QueueName queue = orders) {
  return must(broker.pull(queue, broker->offsets.bounds(queue).start)).bodies();
}

std::int64_t reported_losses(TestBroker& broker) {
  std::int64_t lost = 0;
  for (const RetentionReport& report : broker->retention.report("g")) lost += report.expired_unread;
  return lost;
}

struct Purging : WithPops {
  PurgeCounts purge(const std::string& topic = "orders") {
    return must(broker->purging.purge(topic));
  }
  TransactionId begin() {
    const Receipt half = must(broker.send(orders, "half", {{"TRAN_MSG", "true"}, {"PGROUP", "p"}}));
    return {"p", half.offset, half.position};
  }
  std::size_t pending_rows() const {
    const auto state = broker->log.read();
    return state->timers.size() + state->half_messages.size() + state->orphaning_topics.size();
  }
};

KEEL_ON_EACH_STORAGE(Purging);

TEST_P(Purging, PullsSkipToTheEndAndOffsetsGoOnAfterARestart) {
  send({"a", "b", "c"});
  must(broker.send({"orders", 1}, "d"));
  EXPECT_EQ(purge().messages, 4);
  const Pulled moved = must(broker.pull(orders, 1));
  EXPECT_EQ(moved.outcome, PullOutcome::moved);
  EXPECT_EQ(moved.next, 3);
  EXPECT_EQ(must(broker->offsets.offset_at(orders, 0)), 3);

  broker.restart();
  EXPECT_EQ(must(broker.send(orders, "new")).offset, 3);
  EXPECT_THAT(bounds_in(broker), Pair(3, 4));
  EXPECT_THAT(readable_in(broker), ElementsAre("new"));
  EXPECT_EQ(purge().messages, 1);
}

TEST_P(Purging, NoLookUpFindsAPurgedMessage) {
  const Receipt sent = must(broker.send(orders, "old", {{"KEYS", "k"}, {"UNIQ_KEY", "one"}}));
  const Receipt parked =
      must(broker.send(orders, "old", {{"TIMER_DELAY_SEC", "60"}, {"UNIQ_KEY", "two"}}));
  ASSERT_EQ(must(broker->explaining.by_id("", "one")).size(), 1U);
  purge();
  must(broker.send(orders, "new", {{"KEYS", "k"}}));

  Texts found;
  const auto note = [&](const Message& message) { found.emplace_back(message.body); };
  must(broker->finding.by_key({"orders", "k"}, note));
  EXPECT_FALSE(broker->finding.by_position(sent.position, note));
  EXPECT_FALSE(broker->finding.by_position(parked.position, note));
  EXPECT_THAT(found, ElementsAre("new"));
  EXPECT_EQ(must(broker->finding.read(orders, 0, 10)).messages.size(), 1U);
  EXPECT_THAT(must(broker->explaining.by_id("", "one")), IsEmpty());
  EXPECT_THAT(must(broker->explaining.by_id("", "two")), IsEmpty());
  EXPECT_FALSE(broker->explaining.by_offset("g", orders, 0));
}

TEST_P(Purging, ALeasedMessageDoesNotComeAgainAndIsNoLag) {
  send({"a", "b", "c"});
  const Popped held = pop(2);
  purge();
  EXPECT_EQ(broker->progress.measure("g", orders).lag, 0);
  EXPECT_TRUE(ack(held.lease()));
  broker.advance(1 * seconds);
  send({"new"});
  EXPECT_THAT(pop().bodies(), ElementsAre("new"));
  EXPECT_EQ(broker->progress.measure("g", orders).lag, 1);
}

TEST_P(Purging, AStuckMessageNoLongerHoldsUpItsMessageGroup) {
  request.order = Order::by_message_group;
  request.invisible_ms = 2 * hours;
  send_grouped({"a1", "a2"});
  ASSERT_THAT(pop(1).bodies(), ElementsAre("a1"));
  ASSERT_THAT(pop().bodies(), IsEmpty());
  purge();
  send_grouped({"a3"});
  EXPECT_THAT(pop().bodies(), ElementsAre("a3"));
}

TEST_P(Purging, TimersAndTransactionsGoAndLaterOnesStay) {
  must(broker->catalog.put_topic("other", {}));
  must(broker.send({"other", 0}, "other", {{"TIMER_DELAY_SEC", "60"}}));
  const Receipt timer = must(broker.send(orders, "old", {{"TIMER_DELAY_SEC", "60"}}));
  const TransactionId decided_late = begin();
  begin();
  const PurgeCounts gone = purge();
  EXPECT_EQ(gone.timers, 1);
  EXPECT_EQ(gone.transactions, 2);
  must(broker->transacting.decide(decided_late, Decision::commit));
  EXPECT_FALSE(broker->recalling.recall("orders", timer.recall_handle));
  must(broker.send(orders, "new", {{"TIMER_DELAY_SEC", "60"}}));
  EXPECT_EQ(must(broker->pending.list({.topic = "orders"})).messages.size(), 1U);

  broker.restart();
  broker.advance(1 * seconds);
  EXPECT_EQ(pending_rows(), 2U);
  broker.advance(1 * minutes);
  EXPECT_THAT(readable_in(broker), ElementsAre("new"));
  EXPECT_THAT(readable_in(broker, {"other", 0}), ElementsAre("other"));
  EXPECT_EQ(broker->log.read()->pending_bytes(), 0U);
}

TEST_P(Purging, RetriesOfItsMessagesGoAndDeadLettersStay) {
  must(broker->catalog.put_topic("other", {}));
  const auto fail = [&](QueueName queue, const char* body, std::int32_t level) {
    must(broker.retry(
        {.group = "g", .position = must(broker.send(queue, body)).position, .delay_level = level}));
  };
  fail(orders, "due", 1);
  fail(orders, "dead", -1);
  fail(orders, "waiting", 18);
  fail({"other", 0}, "other", 18);
  const Receipt in_hand = must(broker.send(orders, "in hand"));
  broker.advance(1 * seconds);
  ASSERT_THAT(readable_in(broker, retry_queue), ElementsAre("due"));

  purge();
  must(broker.retry({.group = "g", .position = in_hand.position, .delay_level = 1}));
  broker.advance(1 * seconds);
  EXPECT_EQ(broker->progress.waiting_retries("%RETRY%g"), 1);
  fail(orders, "new", 1);
  broker.advance(3 * hours);
  EXPECT_THAT(readable_in(broker, retry_queue), ElementsAre("new", "other"));
  EXPECT_THAT(readable_in(broker, {"%DLQ%g", 0}), ElementsAre("dead"));
}

TEST_P(Purging, ATopicThatIsMadeAgainStartsAtZero) {
  send({"a"});
  purge();
  must(broker->deleting.delete_topic("orders"));
  EXPECT_EQ(broker->log.read()->queue_starts.size(), 0U);
  EXPECT_EQ(broker->purging.purge("orders").error().cause, Cause::no_such_topic);
  must(broker->catalog.put_topic("orders", {}));
  send({"b"});
  EXPECT_THAT(broker.bodies(orders), ElementsAre("b"));
}

TEST(Purge, OnlyWhatExpiresAfterItCountsAsExpiredUnread) {
  TestBroker broker{{.storage_settings = "retention = '1h'"}};
  must(broker->offsets.commit("g", orders, 0));
  broker.fill(5);
  must(broker->purging.purge("orders"));
  must(broker->offsets.commit("g", orders, 1));
  EXPECT_EQ(reported_losses(broker), 0);
  broker.fill(2);
  for (const TimeMs time : {3 * hours, 1 * minutes}) {
    broker.advance(time);
    broker.settle();
  }
  ASSERT_THAT(bounds_in(broker), Pair(7, 7));
  EXPECT_EQ(reported_losses(broker), 2);
}

TEST(Purge, ASnapshotKeepsIt) {
  TestBroker broker{{.storage_settings = "retention = '1h'"}};
  broker.fill(1);
  broker.advance(50 * minutes);
  broker.fill(3);
  must(broker->purging.purge("orders"));
  for (const TimeMs time : {3 * hours, 1 * minutes}) {
    broker.advance(time);
    broker.settle();
  }
  ASSERT_GT(broker.storage().bounds().start, 0U);
  broker.restart();
  EXPECT_EQ(broker->log.read()->queue_starts.begin()->second.purged_to, 4);
}

TEST(Purge, SurvivesAFailover) {
  ReplicaPair pair;
  pair.leader.fill(3);
  must(pair.leader.send(orders, "timer", {{"TIMER_DELAY_SEC", "60"}}));
  must(pair.leader->purging.purge("orders"));
  pair.copy();
  EXPECT_THAT(bounds_in(pair.follower), Pair(3, 3));
  pair.fail_over();
  must(pair.follower.send(orders, "new"));
  pair.follower.advance(2 * minutes);
  EXPECT_THAT(readable_in(pair.follower), ElementsAre("new"));
}

TEST(Purge, EmptiesLiteTopicsThatAreLeasedOrUnread) {
  TestBroker broker{LiteClients::setup()};
  const LiteClients clients{&broker};
  clients.set_group({});
  clients.subscribe("one", {"a", "b", "c"});
  clients.send({"a1", "a2", "b1", "c1"});
  ASSERT_THAT(clients.pop("one", 1).bodies(), ElementsAre("a1"));
  EXPECT_EQ(must(broker->purging.purge("chats")).messages, 4);
  EXPECT_THAT(clients.counts(), Pair(0, 0));
  clients.send({"a3", "b2"});
  EXPECT_THAT(clients.drain("one"), testing::UnorderedElementsAre("a3", "b2"));
  broker.advance(2 * minutes);
  EXPECT_EQ(broker->log.read()->lite_topics.size(), 2U);
  EXPECT_EQ(reported_losses(broker), 0);
}

}  // namespace
}  // namespace keel::test
