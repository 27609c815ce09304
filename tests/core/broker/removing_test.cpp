// What becomes of delayed, half and retried messages when their queue or their topic goes.

#include "test_broker.hpp"

namespace keel::test {
namespace {

struct Removing : testing::Test {
  Receipt delay(QueueName queue, std::string_view body = "timer") {
    return must(broker.send(queue, body, {{"TIMER_DELAY_SEC", "3600"}}));
  }
  TransactionId begin(QueueName queue, std::string_view body = "half") {
    const Receipt half = must(broker.send(queue, body, {{"TRAN_MSG", "true"}, {"PGROUP", "p"}}));
    return {"p", half.offset, half.position};
  }
  void resize(std::string_view topic, std::int32_t read, std::int32_t write) {
    must(broker->catalog.put_topic(topic, {.read_queues = read, .write_queues = write}));
  }
  std::vector<QueueOffset> ends(std::string_view topic) {
    std::vector<QueueOffset> all;
    all.reserve(4);
    for (std::int32_t id = 0; id < 4; ++id) all.push_back(broker->offsets.bounds({topic, id}).end);
    return all;
  }
  std::uint64_t pending_bytes() const { return broker->log.read()->pending_bytes(); }
  std::size_t pending_rows() const {
    const auto state = broker->log.read();
    return state->timers.size() + state->half_messages.size() + state->transaction_checks.size() +
           state->orphaning_topics.size();
  }

  TestBroker broker{{.storage = "memory", .broker = "max_pending_size = '2MiB'"}};
};

TEST_F(Removing, TimersAndTransactionsOfADrainedQueueGoToAWriteQueue) {
  resize("t", 4, 4);
  delay({"t", 3});
  delay({"t", 0});
  const TransactionId half = begin({"t", 3});
  resize("t", 4, 2);
  delay({"t", 2});
  must(broker->transacting.decide(half, Decision::commit));
  broker.advance(hours);
  EXPECT_THAT(ends("t"), testing::ElementsAre(2, 2, 0, 0));
  EXPECT_EQ(must(broker.send({"t", 3}, "named")).queue_id, 3);
}

TEST_F(Removing, RetriesAndDeadLettersGoToAWriteQueue) {
  must(broker->catalog.put_group("g", {.retry_queues = 4}));
  resize("%RETRY%g", 4, 1);
  resize("%DLQ%g", 4, 1);
  for (int i = 0; i < 4; ++i) {
    const Position position = must(broker.send({"orders", 1}, "x")).position;
    must(broker.retry({"g", position}));
    must(broker.retry({.group = "g", .position = position, .delay_level = -1}));
  }
  broker.advance(minutes);
  EXPECT_THAT(ends("%RETRY%g"), testing::ElementsAre(4, 0, 0, 0));
  EXPECT_THAT(ends("%DLQ%g"), testing::ElementsAre(4, 0, 0, 0));
}

TEST_F(Removing, AFreeChoiceIsAQueueThatIsBothWrittenAndRead) {
  resize("drained", 4, 2);
  resize("unreadable", 2, 4);
  for (const char* topic : {"drained", "unreadable"}) {
    for (int i = 0; i < 20; ++i) {
      EXPECT_LT(must(broker.send({topic, -1}, "x")).queue_id, 2);
      EXPECT_LT(
          must(broker.send({topic, -1}, "x", {{"__SHARDINGKEY", std::to_string(i)}})).queue_id, 2);
    }
  }
}

TEST_F(Removing, ADeletedTopicsQuotaIsFreeAtOnceAndItsRowsGoEvenAfterARestart) {
  delay(orders, "kept");
  const std::uint64_t kept_bytes = pending_bytes();
  resize("t", 1, 1);
  for (int i = 0; i < 1'500; ++i) begin({"t", 0});
  while (broker.send({"t", 0}, "timer", {{"TIMER_DELAY_SEC", "3600"}})) continue;
  ASSERT_GT(pending_rows(), 5'000);

  must(broker->deleting.delete_topic("t"));
  EXPECT_EQ(pending_bytes(), kept_bytes);
  resize("t", 1, 1);
  delay({"t", 0}, "new");
  const std::uint64_t new_bytes = pending_bytes();
  broker.restart();
  broker.advance(1);
  EXPECT_EQ(pending_rows(), 2);
  EXPECT_EQ(pending_bytes(), new_bytes);

  broker.advance(hours);
  EXPECT_THAT(broker.bodies(orders), testing::ElementsAre("kept"));
  EXPECT_THAT(broker.bodies({"t", 0}), testing::ElementsAre("new"));
  EXPECT_EQ(pending_bytes(), 0);
}

TEST_F(Removing, WhatEndsBeforeTheSweepIsNotReleasedTwice) {
  delay(orders);
  const std::uint64_t kept_bytes = pending_bytes();
  resize("t", 1, 1);
  const Receipt timer = delay({"t", 0});
  const TransactionId half = begin({"t", 0});
  must(broker.send({"t", 0}, "soon", {{"TIMER_DELAY_MS", "1"}}));
  must(broker->deleting.delete_topic("t"));
  must(broker->recalling.recall("t", timer.recall_handle));
  must(broker->transacting.decide(half, Decision::commit));
  broker.advance(1);
  EXPECT_EQ(pending_bytes(), kept_bytes);
}

TEST_F(Removing, ARetryTopicTakesItsPendingRetriesWithIt) {
  must(broker.retry({"g", must(broker.send(orders, "x")).position}));
  ASSERT_GT(pending_bytes(), 0);
  must(broker->deleting.delete_topic("%RETRY%g"));
  EXPECT_EQ(pending_bytes(), 0);
  broker.advance(1);
  EXPECT_EQ(pending_rows(), 0);
}

}  // namespace
}  // namespace keel::test
