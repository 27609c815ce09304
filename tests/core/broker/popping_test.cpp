#include <keel/names.hpp>
#include <keel/services/resetting.hpp>

#include "with_pops.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;
using testing::UnorderedElementsAre;

struct Pops : WithPops {};
KEEL_ON_EACH_STORAGE(Pops);

TEST_P(Pops, EachMessageGoesToOneTakerFromAnyQueue) {
  send({"a", "b"});
  must(broker.send({"orders", 1}, "c"));
  const Popped first = pop(1);
  EXPECT_EQ(first.backlog, 2);
  Texts all = pop().bodies();
  all.push_back(first.bodies().at(0));
  EXPECT_THAT(all, UnorderedElementsAre("a", "b", "c"));
  EXPECT_THAT(pop().messages, IsEmpty());
  request.group = "another";
  EXPECT_THAT(pop().messages, SizeIs(3));
}

TEST_P(Pops, OnlyWhatWasNotAcknowledgedComesBackEvenAfterARestart) {
  send({"acked", "dropped"});
  const Popped first = pop();
  broker.restart();
  EXPECT_TRUE(ack(first.lease(0)));
  EXPECT_FALSE(ack(first.lease(0)));
  broker.restart();
  broker.advance(99);
  EXPECT_THAT(pop().messages, IsEmpty());

  broker.advance(1);
  const Popped second = pop();
  EXPECT_THAT(second.bodies(), ElementsAre("dropped"));
  EXPECT_EQ(second.messages[0].numbers.reconsume_times, 1);
  EXPECT_FALSE(ack(first.lease(1)));
  EXPECT_TRUE(ack(second.lease()));
}

TEST_P(Pops, ChangingTheInvisibleTimeReplacesTheLeaseAndCountsNoAttempt) {
  send({"x"});
  const LeaseId old = pop().lease();
  const LeaseId renewed = must(change(old, 500));
  EXPECT_FALSE(ack(old));
  EXPECT_TRUE(fails(change(old, 1), Cause::too_late));
  EXPECT_TRUE(fails(change(renewed, max_invisible_ms + 1), Cause::invalid_argument));

  broker.advance(499);
  EXPECT_THAT(pop().messages, IsEmpty());
  broker.advance(1);
  EXPECT_EQ(pop().messages.at(0).numbers.reconsume_times, 1);
}

TEST_P(Pops, AMessageIsDeadLetteredAfterItsRetries) {
  must(broker->catalog.put_group("g", {.max_retries = 2}));
  send({"x"});
  for (int attempt = 0; attempt < 3; ++attempt, broker.advance(100)) {
    EXPECT_THAT(pop().messages, SizeIs(1));
  }
  EXPECT_THAT(pop().messages, IsEmpty());
  broker.advance(100);
  EXPECT_THAT(pop().messages, IsEmpty());
  EXPECT_THAT(broker.bodies({"%DLQ%g", 0}), ElementsAre("x"));
}

TEST_P(Pops, AFilterSkipsForGood) {
  must(broker.send(orders, "a", {{"TAGS", "A"}}));
  must(broker.send(orders, "b", {{"TAGS", "B"}}));
  const FilterExpression only_b{.text = "B"};
  request.filter = &only_b;
  EXPECT_THAT(pop().bodies(), ElementsAre("b"));
  EXPECT_EQ(broker->offsets.committed("g", orders), 2);
}

TEST_P(Pops, AnOrderedQueueWaitsForAllThatIsOutAndRepeatsItFirst) {
  request.order = Order::by_queue;
  send({"1", "2", "3", "4"});
  const Popped first = pop(3);
  EXPECT_TRUE(ack(first.lease(1)));
  must(change(first.lease(0), 200));
  must(broker.send({"orders", 1}, "elsewhere"));
  broker.advance(100);
  const Popped other = pop();
  EXPECT_THAT(other.bodies(), ElementsAre("elsewhere"));
  ack(other.lease());

  broker.advance(100);
  const Popped again = pop(1);
  EXPECT_THAT(again.bodies(), ElementsAre("1"));
  EXPECT_THAT(pop().messages, IsEmpty());
  ack(again.lease());
  EXPECT_THAT(pop().bodies(), ElementsAre("2", "3", "4"));
}

TEST_P(Pops, AMessageGroupBlocksOnlyItselfEvenAcrossARestart) {
  request.order = Order::by_message_group;
  send_grouped({"a1", "a2", "b1", "a3", "b2"});
  send({"plain 1", "plain 2"});
  const LeaseId a1 = pop(1).lease();
  EXPECT_THAT(pop(3).bodies(), ElementsAre("b1", "b2", "plain 1"));
  EXPECT_THAT(pop().messages, IsEmpty());

  broker.restart();
  ack(a1);
  const Popped next = pop();
  EXPECT_THAT(next.bodies(), ElementsAre("a2", "a3"));
  EXPECT_EQ(next.messages[0].numbers.reconsume_times, 0);
}

TEST_P(Pops, AMessageGroupStartsAgainFromItsFirstUnacknowledgedMessage) {
  must(broker->catalog.put_group("g", {.max_retries = 3}));
  request.order = Order::by_message_group;
  send_grouped({"a0", "a1", "a2", "a3", "a4"});
  for (int attempt = 0; attempt < 4; ++attempt, broker.advance(100)) {
    const Popped three = pop(3);
    ASSERT_THAT(three.bodies(), ElementsAre("a0", "a1", "a2"));
    EXPECT_TRUE(ack(three.lease(1)));
    EXPECT_TRUE(ack(three.lease(2)));
    EXPECT_EQ(must(broker->leases.ack("g", "orders", std::array{three.lease(2)})).at(0),
              LeaseState::ended);
    broker.restart();
  }
  EXPECT_THAT(pop(3).bodies(), ElementsAre("a3", "a4"));
  EXPECT_THAT(broker.bodies({"%DLQ%g", 0}), ElementsAre("a0"));
}

TEST_P(Pops, TheMessagesOfOneReplyMayBeAcknowledgedInAnyOrder) {
  request.order = Order::by_message_group;
  std::array<std::size_t, 4> turns{0, 1, 2, 3};
  do {
    send_grouped({"a0", "b0", "a1", "a2"});
    const Popped all = pop();
    ASSERT_THAT(all.messages, SizeIs(4));
    ack(all.lease(turns[0]));
    const std::array rest{all.lease(turns[1]), all.lease(turns[2]), all.lease(turns[3])};
    must(broker->leases.ack("g", "orders", rest));
    ASSERT_EQ(broker->log.read()->leases.size(), 0);
  } while (std::ranges::next_permutation(turns).found);
}

TEST_P(Pops, ADeadLetterInTheMiddleOfAReplyKeepsTheRestInOrder) {
  request.order = Order::by_message_group;
  send_grouped({"a0", "a1", "a2"});
  const Popped all = pop();
  must(broker->leases.dead_letter("g", "orders", all.lease(1)));
  ack(all.lease(2));
  broker.advance(100);
  EXPECT_THAT(pop().bodies(), ElementsAre("a0", "a2"));
}

TEST_P(Pops, AClientThatGivesUpIsNeverShownSixteenRetries) {
  const auto counts_until_dead = [&](const char* group, bool gives_up) {
    request.group = group;
    request.client_gives_up = gives_up;
    std::vector<int> counts;
    for (Popped one = pop(); one.delivered > 0; broker.advance(100), one = pop()) {
      counts.push_back(one.messages.at(0).numbers.reconsume_times);
    }
    EXPECT_THAT(broker.bodies({dead_letter_topic(group), 0}), ElementsAre("x"));
    return std::pair{std::ssize(counts), counts.back()};
  };
  must(broker->catalog.put_group("patient", {.max_retries = 20}));
  must(broker->catalog.put_group("hasty", {.max_retries = 2}));
  send({"x"});
  EXPECT_THAT(counts_until_dead("java", true), testing::Pair(16, 15));
  EXPECT_THAT(counts_until_dead("grpc", false), testing::Pair(17, 16));
  EXPECT_THAT(counts_until_dead("patient", true), testing::Pair(21, 15));
  EXPECT_THAT(counts_until_dead("hasty", true), testing::Pair(3, 2));
}

TEST_P(Pops, AReplyCanBeKeptToOneMessageGroup) {
  request.order = Order::one_message_group;
  send_grouped({"a1", "a2", "b1", "a3", "b2", "c1"});
  EXPECT_THAT(pop().bodies(), ElementsAre("a1", "a2"));
  EXPECT_THAT(pop().bodies(), ElementsAre("b1", "b2"));
  broker.advance(100);
  EXPECT_THAT(pop().bodies(), ElementsAre("a1", "a2", "a3"));
  EXPECT_THAT(pop().bodies(), ElementsAre("b1", "b2"));
  EXPECT_THAT(pop().bodies(), ElementsAre("c1"));
}

TEST_P(Pops, TheLookAheadPastABlockedGroupIsBounded) {
  request.order = Order::by_message_group;
  send_grouped(Texts(1 + 1'025, "a"));
  send_grouped({"b"});
  const LeaseId first = pop(1).lease();
  int wakes = 0;
  wait(wakes);
  EXPECT_EQ(wakes, 0);
  EXPECT_EQ(broker->offsets.committed("g", orders), 1 + 1'024);

  ack(first);
  EXPECT_EQ(wakes, 1);
  EXPECT_THAT(pop(1).bodies(), ElementsAre("a"));
  EXPECT_THAT(pop().bodies(), ElementsAre("b"));
}

TEST_P(Pops, DeadLetteringEndsTheLeaseOnce) {
  request.order = Order::by_message_group;
  send_grouped({"a1", "a2"});
  const LeaseId lease = pop(1).lease();
  for (int repeats = 0; repeats < 2; ++repeats)
    must(broker->leases.dead_letter("g", "orders", lease));
  EXPECT_THAT(broker.bodies({"%DLQ%g", 0}), ElementsAre("a1"));
  EXPECT_THAT(pop().bodies(), ElementsAre("a2"));
}

TEST_P(Pops, AnOrderedAttemptWhoseReplyWasLostGetsItAgain) {
  request.order = Order::by_queue;
  request.attempt_id = "first";
  send({"x"});
  pop();
  EXPECT_EQ(pop().messages.at(0).numbers.reconsume_times, 0);
  request.attempt_id = "second";
  EXPECT_THAT(pop().messages, IsEmpty());
}

TEST_P(Pops, ARepeatedAttemptGetsItsOwnMessagesBeforeAnyOthers) {
  request.order = Order::one_message_group;
  request.attempt_id = "lost";
  send_grouped({"a"});
  pop();
  must(broker.send({"orders", 1}, "b", {{"__SHARDINGKEY", "b"}}));
  for (int repeats = 0; repeats < 10; ++repeats) EXPECT_THAT(pop().bodies(), ElementsAre("a"));
}

TEST_P(Pops, AWaiterWakesForAnythingThatMakesAMessageDeliverable) {
  int wakes = 0;
  request.order = Order::by_queue;
  must(broker.send(orders, "timer", {{"TIMER_DELAY_MS", "10"}}));
  wait(wakes);
  broker.advance(10);
  EXPECT_EQ(wakes, 1) << "a timer";

  pop();
  wait(wakes);
  broker.advance(99);
  EXPECT_EQ(wakes, 1);
  broker.advance(1);
  EXPECT_EQ(wakes, 2) << "the end of a lease";

  const LeaseId lease = pop().lease();
  send({"behind"});
  wait(wakes);
  ack(lease);
  EXPECT_EQ(wakes, 3) << "an acknowledgement that frees the queue";

  ack(pop().lease());
  wait(wakes);
  must(broker->resetting.reset({"g", "orders"}));
  EXPECT_EQ(wakes, 4) << "a reset";
}

TEST_P(Pops, WaitersOfAGroupWakeInTurnAndNoTurnIsLost) {
  int wakes = 0;
  const WaitId leaver = wait(wakes);
  const WaitPoint point = last_point;
  for (int i = 0; i < 9; ++i) wait(wakes);
  send({"x"});
  EXPECT_EQ(wakes, 1);
  broker->waiting.cancel(point, leaver);
  EXPECT_EQ(wakes, 2);
  pop();
  EXPECT_EQ(wakes, 3);
}

TEST_P(Pops, NoWakeIsLostWhenIdleQueuesAreForgotten) {
  int wakes = 0;
  const WaitId waiter = wait(wakes);
  broker.advance(2 * minutes);
  send({"x"});
  EXPECT_EQ(wakes, 1);

  broker->waiting.cancel(last_point, waiter);
  broker.advance(2 * minutes);
  broker->waiting.wait(last_point, [&] { ++wakes; });
  EXPECT_EQ(wakes, 2) << "it looked before the send";
}

TEST_P(Pops, APopThatStopsShortIsRepeatedAtOnce) {
  const std::vector<Outgoing> unwanted(20'000, {{.topic = "orders"}});
  broker.send_all(unwanted);
  must(broker.send(orders, "x", {{"TAGS", "rare"}}));
  const FilterExpression rare{.text = "rare"};
  request.filter = &rare;
  int wakes = 0;
  wait(wakes);
  EXPECT_EQ(wakes, 1);
  EXPECT_THAT(pop().bodies(), ElementsAre("x"));
}

TEST_P(Pops, AResetEndsTheLeasesAndMovesTheCursor) {
  send({"a", "b"});
  const LeaseId lease = pop().lease();
  must(broker->resetting.reset({.group = "g", .topic = "orders", .queue_id = 0, .offset = 1}));
  EXPECT_FALSE(ack(lease));
  EXPECT_THAT(pop().bodies(), ElementsAre("b"));
}

TEST_P(Pops, AResetThatMayNotSkipKeepsTheLeasesBelowIt) {
  send({"a", "b"});
  pop();
  must(broker->resetting.reset({"g", "orders", 0, 0, 1, /*may_skip=*/false}));
  broker.advance(100);
  EXPECT_THAT(pop().bodies(), ElementsAre("a", "b"));
}

TEST_P(Pops, GoingBackToPullsLosesNothingThatWasOut) {
  must(broker->assigning.set_mode("g", "orders", {.pop = true}));
  send({"acked", "out", "acked too"});
  const Popped popped = pop();
  ack(popped.lease(0));
  ack(popped.lease(2));
  must(broker->assigning.set_mode("g", "orders", {.pop = false}));
  EXPECT_EQ(broker->offsets.committed("g", orders), 1);
}

TEST_P(Pops, AGroupThatStartsLastIsFixedByItsFirstPop) {
  must(broker->catalog.put_group("g", {.start = GroupStart::last}));
  request.from_first = true;
  send({"old"});
  EXPECT_THAT(pop().messages, IsEmpty());
  send({"new"});
  EXPECT_THAT(pop().bodies(), ElementsAre("new"));
}

}  // namespace
}  // namespace keel::test
