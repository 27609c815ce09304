// The figures that RocketMQ's dashboards and its exporter read.

#include "operations/fixture.hpp"

namespace keel::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::MatchesRegex;

/// Two messages were sent, of 3 and 2,000 bytes. "billing" has read both, and sent one back.
struct Figures : ::testing::Test {
  Figures() {
    client.send("orders", 0, "one");
    client.send("orders", 0, std::string(2'000, 'x'));
    const Frame pulled = client.pull("billing", "orders", 0, 0);
    client.call_ok(send_back("billing", pulled.messages().at(0).position, -1));
  }

  void expect_samples(std::initializer_list<const char*> samples) const {
    const std::string metrics = fetch("http://" + broker.address("http") + "/metrics").text;
    for (const char* sample : samples) {
      EXPECT_THAT(metrics, ContainsRegex(fmt::format("\nrocketmq_{}\n", sample)));
    }
  }

  void advance_clock() {
    client.call_ok({RequestCode::keel_advance_clock, {{"millis", "700000"}}});
  }

  BrokerProcess broker{node_toml()};
  RemotingClient client{broker.address("remoting")};
};

TEST_F(Figures, SizesRequestsAndDeadLettersHaveRocketMqsNames) {
  client.create_topic("new", 1);
  client.call_ok(heartbeat("one", "billing"));
  client.call_ok({RequestCode::heartbeat,
                  {},
                  R"({"clientID":"one","producerDataSet":[{"groupName":"a"},{"groupName":"b"}]})"});
  expect_samples(
      {R"(message_size_bucket\{topic="orders"[^}]*le="1024"\} 1)",
       R"(message_size_bucket\{topic="orders"[^}]*le="4096"\} 2)",
       R"(message_size_sum\{topic="orders"[^}]*\} 2003)",
       R"(rpc_latency_milliseconds_count\{[^}]*request_code="send_message_v2",response_code="success"[^}]*\} 2)",
       R"(topic_create_execution_time_milliseconds_count\{invocation_status="success"[^}]*\} 1)",
       R"(send_to_dlq_messages_total\{topic="orders"[^}]*consumer_group="billing"[^}]*\} 1)",
       R"(producer_connections\{[^}]*version="v5_3_3",protocol_type="remoting"[^}]*\} 1)",
       R"(consumer_connections\{[^}]*consumer_group="billing",consume_mode="push"[^}]*\} 1)",
       R"(storage_message_reserve_time_milliseconds\{[^}]*\} [0-9]+)"});
}

TEST_F(Figures, TimersAndTransactionsAreCountedByTopic) {
  client.send("orders", 0, "later", "TIMER_DELAY_SEC\001300\2");
  const Frame half =
      client.call_ok(requests::send("orders", 0, "maybe", "TRAN_MSG\1true\2PGROUP\1shop\2"));
  expect_samples({R"(timing_messages\{topic="orders"[^}]*\} 1)",
                  R"(timer_message_snapshot\{[^}]*timer_bound_s="300"[^}]*\} 1)",
                  R"(timer_dequeue_lag\{[^}]*\} 0)", R"(half_messages\{topic="orders"[^}]*\} 1)",
                  R"(timer_enqueue_total\{topic="orders"[^}]*\} 1)",
                  R"(delay_message_latency_seconds_bucket\{[^}]*le="60"\} 0)",
                  R"(delay_message_latency_seconds_bucket\{[^}]*le="600"\} 1)"});

  const auto position = std::stoull(half.fields.at("msgId").substr(16), nullptr, 16);
  client.call_ok({RequestCode::end_transaction,
                  {{"producerGroup", "shop"},
                   {"tranStateTableOffset", half.fields.at("queueOffset")},
                   {"commitLogOffset", std::to_string(position)},
                   {"commitOrRollback", "12"}}});
  advance_clock();
  expect_samples({R"(rollback_messages_total\{topic="orders"[^}]*\} 1)",
                  R"(finish_message_latency_milliseconds_count\{topic="orders"[^}]*\} 1)",
                  R"(timer_dequeue_total\{topic="orders"[^}]*\} 1)"});
}

TEST_F(Figures, RedeliveriesOfPoppedMessagesAreCounted) {
  const Request pop{RequestCode::pop,
                    {{"consumerGroup", "workers"},
                     {"topic", "orders"},
                     {"queueId", "0"},
                     {"maxMsgNums", "8"},
                     {"invisibleTime", "60000"}}};
  client.call_ok(pop);
  advance_clock();
  client.call_ok(pop);
  expect_samples(
      {R"(pop_revive_retry_messages_total\{topic="orders",consumer_group="workers"[^}]*\} 2)"});
}

TEST_F(Figures, TheExportersStatisticsAreReal) {
  const auto sum = [&](const char* name, const char* key) {
    const Frame reply =
        client.call_ok({RequestCode::traffic_stats, {{"statsName", name}, {"statsKey", key}}});
    return json::parse(reply.body)["statsHour"]["sum"];
  };
  EXPECT_EQ(sum("TOPIC_PUT_SIZE", "orders"), 2'003);
  EXPECT_EQ(sum("GROUP_GET_SIZE", "orders@billing"), 2'003);
  EXPECT_EQ(sum("SNDBCK_PUT_NUMS", "orders@billing"), 1);
}

TEST_F(Figures, RuntimeInfoHasEveryKeyThatTheExporterParses) {
  const json table = json::parse(client.call_ok({RequestCode::runtime_info}).body)["table"];
  const auto expect_all = [&](std::initializer_list<const char*> keys, const char* format) {
    for (const char* key : keys) EXPECT_THAT(table.value(key, ""), MatchesRegex(format)) << key;
  };
  expect_all({"bootTimestamp",
              "brokerVersion",
              "commitLogMaxOffset",
              "commitLogMinOffset",
              "dispatchBehindBytes",
              "dispatchMaxBuffer",
              "earliestMessageTimeStamp",
              "getMessageEntireTimeMax",
              "msgGetTotalTodayMorning",
              "msgGetTotalTodayNow",
              "msgGetTotalYesterdayMorning",
              "msgPutTotalTodayMorning",
              "msgPutTotalTodayNow",
              "msgPutTotalYesterdayMorning",
              "pageCacheLockTimeMills",
              "pullThreadPoolQueueCapacity",
              "pullThreadPoolQueueHeadWaitTimeMills",
              "pullThreadPoolQueueSize",
              "putMessageEntireTimeMax",
              "queryThreadPoolQueueCapacity",
              "queryThreadPoolQueueHeadWaitTimeMills",
              "queryThreadPoolQueueSize",
              "remainTransientStoreBufferNumbs",
              "sendThreadPoolQueueCapacity",
              "sendThreadPoolQueueHeadWaitTimeMills",
              "sendThreadPoolQueueSize",
              "startAcceptSendRequestTimeStamp"},
             "[0-9]+");
  expect_all({"commitLogDiskRatio", "consumeQueueDiskRatio"}, "[01]\\.[0-9]+");
  expect_all({"putTps", "getFoundTps", "getMissTps", "getTotalTps", "getTransferedTps"},
             "[0-9.]+ [0-9.]+ [0-9.]+");
  expect_all({"remainHowManyDataToFlush"}, "[0-9.]+ [KMG]?i?B");
  expect_all({"commitLogDirCapacity"}, "Total : [0-9.]+ [A-Zi]+, Free : [0-9.]+ [A-Zi]+\\.");
  expect_all({"putMessageDistributeTime"}, "(\\[[^ ]+\\]:[0-9]+ ){13}");
  EXPECT_EQ(table["putMessageTimesTotal"], "2");
  EXPECT_EQ(table["putMessageSizeTotal"], "2003");
  EXPECT_EQ(table["putMessageAverageSize"], "1001");
}

}  // namespace
}  // namespace keel::test
