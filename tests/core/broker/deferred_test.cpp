// Timers, transactions and retries.

#include <malloc.h>

#include <fstream>
#include <keel/services/deferring.hpp>
#include <keel/services/locking.hpp>
#include <limits>

#include <keel/services/deleting.hpp>
#include "test_broker.hpp"

namespace keel::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;
using testing::SizeIs;

using Timers = OnEachStorage;
KEEL_ON_EACH_STORAGE(Timers);
using Transactions = OnEachStorage;
KEEL_ON_EACH_STORAGE(Transactions);
using Retries = OnEachStorage;
KEEL_ON_EACH_STORAGE(Retries);

constexpr QueueName undecided{"TRANS_CHECK_MAX_TIME_TOPIC", 0};
constexpr QueueName retry_queue{"%RETRY%g", 0};
constexpr QueueName dead_letters{"%DLQ%g", 0};

PropertyMap after(TimeMs delay) { return {{"TIMER_DELAY_MS", std::to_string(delay)}}; }

/// Checks that the queue grows by one exactly so long from now.
void expect_arrival(TestBroker& broker, QueueName queue, TimeMs delay) {
  const QueueOffset end = broker->offsets.bounds(queue).end;
  broker.advance(delay - 1);
  EXPECT_EQ(broker->offsets.bounds(queue).end, end) << "early for " << delay;
  broker.advance(1);
  EXPECT_EQ(broker->offsets.bounds(queue).end, end + 1) << "late for " << delay;
}

TransactionId prepare(TestBroker& broker, std::string_view body, PropertyMap properties = {}) {
  properties.insert({{"TRAN_MSG", "true"}, {"PGROUP", "p"}});
  const Receipt receipt = must(broker.send(orders, body, properties));
  return {"p", receipt.offset, receipt.position};
}

TEST_P(Timers, EveryKindOfDelayIsKeptToTheMillisecond) {
  const std::vector<std::pair<PropertyMap, TimeMs>> delays{
      {{{"TIMER_DELIVER_MS", std::to_string(broker.now() + 1'001)}}, 1'001},
      {{{"DELAY", "2"}}, 5 * seconds},
      {{{"DELAY", "99"}}, 2 * hours},
      {{{"TIMER_DELAY_SEC", "3"}}, 3 * seconds},
      {{{"DELAY", "1"}, {"TIMER_DELAY_MS", "1500"}}, 1'500},
      {after(1), 1}};
  for (const auto& [properties, delay] : delays) {
    must(broker.send(orders, "x", properties));
    expect_arrival(broker, orders, delay);
    EXPECT_EQ(broker.read_all(orders).back().numbers.store_time, broker.now());
  }
}

TEST_P(Timers, APastTimeOrLevelZeroDeliversAtOnce) {
  EXPECT_EQ(must(broker.send(orders, "a", {{"TIMER_DELIVER_MS", "5"}})).recall_handle, "");
  must(broker.send(orders, "b", {{"DELAY", "0"}}));
  EXPECT_THAT(broker.bodies(orders), ElementsAre("a", "b"));
}

TEST_P(Timers, TheLevelsCanBeConfigured) {
  broker.setup.broker = "delay_levels = ['250ms', '3d']";
  broker.restart();
  must(broker.send(orders, "x", {{"DELAY", "1"}}));
  expect_arrival(broker, orders, 250);
}

TEST_P(Timers, TheyFireInOrderAndOnceAcrossRestarts) {
  for (const auto& [body, delay] : {std::pair{"3", 20}, {"1", 10}, {"2", 10}}) {
    must(broker.send(orders, body, after(delay)));
  }
  broker.restart();
  broker.advance(10);
  broker.restart();
  broker.advance(10);
  EXPECT_THAT(broker.bodies(orders), ElementsAre("1", "2", "3"));
}

TEST_P(Timers, OneForAQueueThatWasRemovedGoesToAnother) {
  must(broker.send({"orders", 1}, "x", after(10)));
  must(broker->catalog.put_topic("orders", {1, 1}));
  expect_arrival(broker, orders, 10);
}

TEST_P(Timers, ARecalledMessageNeverArrives) {
  PropertyMap properties = after(10);
  properties["UNIQ_KEY"] = "a key with spaces";
  const std::string recalled = must(broker.send(orders, "recalled", properties)).recall_handle;
  const std::string kept = must(broker.send(orders, "kept", after(10))).recall_handle;
  auto& recalling = broker->recalling;

  EXPECT_TRUE(fails(recalling.recall("other", recalled), Cause::too_late));
  EXPECT_EQ(must(recalling.recall("orders", recalled)), "a key with spaces");
  for (const std::string& handle : {recalled, std::string{}, std::string{"djE"}, kept + "A"}) {
    EXPECT_TRUE(fails(recalling.recall("orders", handle), Cause::too_late));
  }
  broker.restart();
  broker.advance(10);
  EXPECT_THAT(broker.bodies(orders), ElementsAre("kept"));
  EXPECT_TRUE(fails(broker->recalling.recall("orders", kept), Cause::too_late));
}

TEST_P(Timers, PendingMessagesHaveAQuotaThatDeliveryFrees) {
  broker.setup.broker = "max_pending_size = '3KiB'";
  broker.restart();
  const std::string body(1'000, 'x');
  must(broker.send(orders, body, after(10)));
  const TransactionId half = prepare(broker, body);
  broker.restart();
  EXPECT_TRUE(
      fails(broker.send(orders, body, after(10)), Cause::limit_reached, "max_pending_size"));

  broker.advance(10);
  must(broker->transacting.decide(half, Decision::roll_back));
  must(broker.send(orders, body, after(10)));
  must(broker.send(orders, body, after(10)));
}

TEST_P(Timers, WhatIsPendingOutlivesRetentionBySize) {
  TestBroker small{{.storage = GetParam(), .storage_settings = "retention_size = '2MiB'"}};
  must(small.send(orders, "timer", after(10)));
  const std::string handle = must(small.send(orders, "recalled", after(10))).recall_handle;
  const TransactionId half = prepare(small, "half");
  for (int i = 0; i < 100; ++i) {
    must(small.send({"orders", 1}, std::string(100'000, 'x')));
    small.settle();
  }
  ASSERT_GT(small.storage().bounds().start, 4 << 20);

  small.restart();
  must(small->recalling.recall("orders", handle));
  must(small->transacting.decide(half, Decision::commit));
  small.advance(10);
  EXPECT_THAT(small.bodies(orders), ElementsAre("half", "timer"));
}

TEST(LongTimers, OneAYearAheadOutlivesRetentionByAge) {
  TestBroker broker{{}};
  must(broker.send(orders, "next year", after(366 * days)));
  for (int step = 0; step < 36; ++step) {
    broker.advance(10 * days);
    broker.settle();
  }
  ASSERT_GT(broker.storage().bounds().start, 0);
  broker.restart();
  expect_arrival(broker, orders, 6 * days);
}

TEST(LongTimers, ADamagedOneIsReportedAndHoldsNothingUp) {
  TestBroker broker{{}};
  const Position position = must(broker.send(orders, "damaged", after(10 * days))).position;
  must(broker.send(orders, "sound", after(10 * days)));
  std::fstream{broker.directory.path() / "log/00000000000000000000.log"}.seekp(
      static_cast<std::streamoff>(position + 100))
      << "flipped";
  broker.advance(5 * days);
  broker.settle();
  EXPECT_GT(broker.storage().bounds().start, position);

  broker.advance(5 * days);
  EXPECT_THAT(broker.bodies(orders), ElementsAre("sound"));
  EXPECT_THAT(broker.rig.log(), testing::HasSubstr("its record was damaged"));
}

TEST(LongTimers, RoomToCarryThemIsClosedToSends) {
  TestBroker broker{{}};
  const std::string large(2 << 20, 'x');
  const LogBounds log = broker.storage().bounds();
  Placement placement;
  const RecordDraft draft{.queue = 1'000'000'000'000, .payload = {large}};
  EXPECT_TRUE(fails(broker.storage().append({log.epoch, log.time, {&draft, 1}, false, 1ULL << 60},
                                            {&placement, 1}),
                    Cause::no_space, "pending"));
}

// The sanitizers replace the allocator that this asks.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST(LongTimers, AMillionTakeUnder64MiB) {
  const auto heap_bytes = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  TestBroker broker{{}};
  const std::size_t before = heap_bytes();
  std::vector<std::string> properties(1'000);
  std::vector<Outgoing> batch(properties.size(), {{.topic = "orders", .body = "x"}});
  for (TimeMs sent = 0; sent < 1'000'000;) {
    for (std::size_t i = 0; i < batch.size(); ++i) {
      properties[i] = "TIMER_DELAY_MS\x01" + std::to_string(1 + ++sent * 2'654'435'761 % days);
      batch[i].message.properties = properties[i];
    }
    must(broker.send_all(batch).back());
  }
  EXPECT_LT(heap_bytes() - before, 64 << 20);
  broker.advance(days);
  EXPECT_EQ(broker->offsets.bounds(orders).end, 1'000'000);
}

TEST(PassingTopics, LeaveLittleBehind) {
  TestBroker broker{{.storage = "memory"}};
  const auto heap_after_one_of = [&](std::int32_t queues) {
    must(broker->catalog.put_topic("passing", {.read_queues = queues, .write_queues = queues}));
    must(broker->deleting.delete_topic("passing"));
    broker.advance(2 * minutes);
    return mallinfo2().uordblks;
  };
  const std::size_t before = heap_after_one_of(4'000);
  for (int i = 0; i < 10; ++i) heap_after_one_of(4'000);
  EXPECT_LT(heap_after_one_of(4'000), before + (1 << 20));
}
#endif

TEST_P(Transactions, TheFirstDecisionWins) {
  const TransactionId committed = prepare(broker, "committed");
  const TransactionId rolled_back = prepare(broker, "rolled back");
  EXPECT_THAT(broker.bodies(orders), IsEmpty());
  broker.restart();
  must(broker->transacting.decide(committed, Decision::commit));
  must(broker->transacting.decide(rolled_back, Decision::roll_back));
  broker.restart();

  for (const TransactionId& id : {committed, rolled_back}) {
    EXPECT_TRUE(fails(broker->transacting.decide(id, Decision::commit), Cause::too_late));
  }
  const std::vector<Received> delivered = broker.read_all(orders);
  ASSERT_THAT(delivered, SizeIs(1));
  EXPECT_EQ(delivered[0].body, "committed");
  EXPECT_EQ(delivered[0].properties.at("TRAN_MSG"), "true");
}

TEST_P(Transactions, ADecisionMustNameTheGroupAndThePosition) {
  const TransactionId id = prepare(broker, "x");
  auto& transacting = broker->transacting;
  EXPECT_TRUE(fails(transacting.decide({"other", id.offset, id.position}, Decision::commit),
                    Cause::invalid_argument));
  EXPECT_TRUE(fails(transacting.decide({"p", id.offset, id.position + 1}, Decision::commit),
                    Cause::invalid_argument));
  must(transacting.decide(id, Decision::commit));
}

TEST_P(Transactions, ProducersOfTheGroupAreAskedInTurnWhenItFallsDue) {
  const auto one = broker.connect({"one", {"p"}});
  const auto two = broker.connect({"two", {"p"}});
  const auto stranger = broker.connect({"stranger", {"q"}});
  prepare(broker, "x");
  broker.advance(6 * seconds - 1);
  EXPECT_THAT(one->checks, IsEmpty());
  broker.advance(1);
  broker.advance(30 * seconds);

  ASSERT_THAT(one->checks, SizeIs(1));
  ASSERT_THAT(two->checks, SizeIs(1));
  EXPECT_THAT(stranger->checks, IsEmpty());
  const Received& check = two->checks[0];
  EXPECT_EQ(check.topic, "orders");
  must(broker->transacting.decide({"p", check.numbers.offset, check.numbers.position},
                                  Decision::commit));
  broker.advance(30 * seconds);
  EXPECT_THAT(one->checks, SizeIs(1));
}

TEST_P(Transactions, ASenderCanPutOffTheFirstCheck) {
  const auto producer = broker.connect({"one", {"p"}});
  prepare(broker, "x", {{"CHECK_IMMUNITY_TIME_IN_SECONDS", "60"}});
  broker.advance(59 * seconds);
  EXPECT_THAT(producer->checks, IsEmpty());
  broker.advance(1 * seconds);
  EXPECT_THAT(producer->checks, SizeIs(1));
}

TEST_P(Transactions, OneNeverDecidedBecomesVisibleAfterFifteenChecks) {
  const TransactionId id = prepare(broker, "x");
  for (int i = 0; i < 20; ++i) broker.advance(30 * seconds);  // With nobody to ask, none counts.
  const auto producer = broker.connect({"one", {"p"}});
  for (int i = 0; i < 16; ++i) {
    EXPECT_THAT(broker.bodies(undecided), IsEmpty());
    must(broker->membership.heartbeat(producer->session, {"one", {"p"}}));
    broker.advance(30 * seconds);
  }
  EXPECT_THAT(producer->checks, SizeIs(15));
  EXPECT_THAT(broker.read_all(undecided).at(0).properties, Contains(Pair("REAL_TOPIC", "orders")));
  EXPECT_TRUE(fails(broker->transacting.decide(id, Decision::commit), Cause::too_late));
}

TEST_P(Transactions, OneWhoseProducersNeverReturnIsGivenUpAfterThreeDays) {
  prepare(broker, "x");
  broker.advance(71 * hours);
  EXPECT_THAT(broker.bodies(undecided), IsEmpty());
  broker.advance(1 * hours);
  EXPECT_THAT(broker.bodies(undecided), ElementsAre("x"));
}

TEST_P(Transactions, ABacklogOfChecksIsPaced) {
  const auto producer = broker.connect({"one", {"p"}});
  for (int i = 0; i < 300; ++i) prepare(broker, "");
  broker.advance(6 * seconds);
  EXPECT_THAT(producer->checks, SizeIs(256));
  broker.advance(100);
  EXPECT_THAT(producer->checks, SizeIs(300));
}

TEST_P(Retries, TheyBackOffAndThenDeadLetter) {
  Position position = must(broker.send(orders, "x", {{"UNIQ_KEY", "k"}})).position;
  for (const TimeMs delay :
       {10, 30, 60, 120, 180, 240, 300, 360, 420, 480, 540, 600, 1200, 1800, 3600, 7200}) {
    must(broker.retry({"g", position, std::to_string(delay)}));
    broker.restart();
    expect_arrival(broker, retry_queue, delay * seconds);
    position = broker.read_all(retry_queue).back().numbers.position;
  }
  must(broker.retry({"g", position}));

  const Received dead = broker.read_all(dead_letters).at(0);
  EXPECT_EQ(dead.numbers.reconsume_times, 17);
  EXPECT_THAT(dead.properties,
              testing::IsSupersetOf({Pair("UNIQ_KEY", "k"), Pair("RETRY_TOPIC", "orders"),
                                     Pair("ORIGIN_MESSAGE_ID", "10")}));
}

TEST_P(Retries, AConsumerChoosesTheDelayOrTheLimit) {
  const Position position = must(broker.send(orders, "x")).position;
  must(broker.retry({.group = "g", .position = position, .delay_level = 1}));
  expect_arrival(broker, retry_queue, 1 * seconds);
  must(broker.retry({.group = "g", .position = position, .delay_level = -1}));
  must(broker.retry({.group = "g", .position = position, .max_retries = 0}));
  EXPECT_THAT(broker.bodies(dead_letters), SizeIs(2));
}

TEST_P(Retries, TheLargestMessageCanBeRetriedByTheLongestGroup) {
  const std::string group(120, 'g');
  const std::string topic(127, 't');
  const std::string body(4 << 20, 'x');
  const std::string properties = to_properties({{"p", std::string(31'743 - 3, 'p')}});
  must(broker->catalog.put_topic(topic, {1, 1}));
  const Receipt receipt = must(broker.send(
      {{.topic = topic, .system_flags = 0x201, .body = body, .properties = properties}}));
  must(broker.retry({group, receipt.position, std::string(56, 'F')}));
  broker.advance(10 * seconds);

  const Received again = broker.read_all({"%RETRY%" + group, 0}).at(0);
  EXPECT_TRUE(again.body == body);
  EXPECT_EQ(again.numbers.system_flags, 0x201);
  EXPECT_EQ(again.properties.at("RETRY_TOPIC"), topic);
}

TEST_P(Retries, TheCountOfAttemptsCannotOverflow) {
  constexpr std::int32_t most = std::numeric_limits<std::int32_t>::max();
  const Receipt receipt = must(broker.send({{.topic = "orders", .reconsume_times = most}}));
  must(broker.retry({"g", receipt.position}));
  EXPECT_EQ(broker.read_all(dead_letters).at(0).numbers.reconsume_times, most);
}

TEST_P(Retries, OnlyADeliveredMessageCanBeRetried) {
  const Position half = prepare(broker, "x").position;
  EXPECT_TRUE(fails(broker.retry({"g", half}), Cause::invalid_argument));
  for (const Position position : {Position{0}, half + 1, end_of_log}) {
    EXPECT_TRUE(fails(broker.retry({"g", position}), Cause::not_found));
  }
}

TEST_P(Retries, ASendToTheRetryTopicIsDeadLetteredPastTheLimitOrUnderTheSendersLock) {
  broker.connect({"c", {}, {{"g"}}});
  const std::string left_overs = to_properties({{"DELAY", "1"}, {"TIMER_DELAY_SEC", "999"}});
  const auto resend = [&](std::int32_t times, const char* sender = "") {
    const Caller caller{.client_id = sender};
    must(broker.send(
        {.message = {.topic = "%RETRY%g", .reconsume_times = times, .properties = left_overs},
         .caller = &caller}));
  };
  resend(16);
  expect_arrival(broker, retry_queue, 1 * seconds);
  resend(17);
  must(broker->locking.lock("g", "c", {&orders, 1}));
  resend(1, "c");
  resend(16);
  EXPECT_THAT(broker.bodies(dead_letters), SizeIs(3));

  resend(1, "concurrent");
  resend(16, "concurrent");
  resend(1);
  broker.advance(1 * seconds);
  EXPECT_THAT(broker.bodies(retry_queue), SizeIs(4));
  EXPECT_THAT(broker.bodies(dead_letters), SizeIs(3));
}

}  // namespace
}  // namespace keel::test
