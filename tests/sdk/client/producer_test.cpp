#include <keel/message_group.hpp>

#include "sdk/client/fixture.hpp"

namespace keel::client {
namespace {

using Sending = OnAnyBroker;

TEST_F(Sending, EveryPartOfAMessageArrives) {
  create_topic(1);
  const Message sent{.topic = topic,
                     .body = std::string{"bytes \0\xff", 8},
                     .tag = "paid",
                     .keys = {"order-7", "user-3"},
                     .properties = {{"région", "欧洲"}},
                     .flag = 9};
  const Receipt receipt = must(new_producer().send(sent));

  ASSERT_TRUE(holds(topic, ElementsAre(sent.body)));
  const Received got = stored_in(topic).front();
  EXPECT_EQ(std::tie(got.tag, got.keys, got.properties, got.flag),
            std::tie(sent.tag, sent.keys, sent.properties, sent.flag));
  EXPECT_EQ(std::tie(got.id, got.queue, got.offset, got.position),
            std::tie(receipt.id, receipt.queue, receipt.offset, receipt.position));
}

TEST_F(Sending, ATopicIsCreatedOnFirstUse) {
  must(new_producer().send({topic, "first"}));
  EXPECT_TRUE(holds(topic, ElementsAre("first")));
}

TEST_F(Sending, AsyncSendsAreAnsweredOnceEachAndUseEveryQueue) {
  create_topic(4);
  Producer producer = must(Producer::create({.connection = connection, .max_unanswered_sends = 8}));
  std::array<int, 4> by_queue{};
  for (const std::string& body : numbered(0, 200)) {
    producer.send_async({topic, body},
                        [&](const Result<Receipt>& receipt) { ++by_queue.at(receipt->queue.id); });
  }
  producer.flush();
  EXPECT_THAT(by_queue, testing::Each(50));
  EXPECT_TRUE(holds(topic, UnorderedElementsAreArray(numbered(0, 200))));
}

TEST_F(Sending, OneWaySendsArrive) {
  create_topic(1);
  Producer producer = new_producer();
  for (const std::string& body : numbered(0, 20)) must(producer.send_one_way({topic, body}));
  EXPECT_TRUE(holds(topic, UnorderedElementsAreArray(numbered(0, 20))));
}

TEST_F(Sending, ABatchKeepsItsOrderAndEachMessageHasItsReceipt) {
  create_topic(2);
  const std::vector<Message> batch{{topic, "a", "one"}, {topic, "b", "two"}, {topic, "c"}};
  const std::vector<Receipt> receipts = must(new_producer().send_batch(batch, on_queue(1)));

  ASSERT_TRUE(holds(topic, ElementsAre("a", "b", "c")));
  for (const Received& got : stored_in(topic)) {
    const Receipt& receipt = receipts.at(got.offset);
    EXPECT_EQ(std::tie(got.id, got.position, got.tag),
              std::tie(receipt.id, receipt.position, batch.at(got.offset).tag));
    EXPECT_EQ(got.queue.id, 1);
  }
}

TEST_F(Sending, AMessageGroupGoesWhereTheGrpcTransportPutsIt) {
  create_topic(8);
  Producer producer = new_producer();
  for (const std::string& name : numbered(100, 120)) {
    EXPECT_EQ(must(producer.send({.topic = topic, .body = "x", .message_group = name})).queue.id,
              queue_of_message_group(name, 8));
  }
}

TEST_F(Sending, ALiteTopicGoesWhereTheGrpcTransportPutsIt) {
  create_topic(8);
  Producer producer = new_producer();
  const auto in_lite_topic = [&](const std::string& name) {
    return Message{.topic = topic, .body = "x", .properties = {{"__LITE_TOPIC", name}}};
  };
  for (const std::string& name : numbered(100, 120)) {
    EXPECT_EQ(must(producer.send(in_lite_topic(name))).queue.id, queue_of_message_group(name, 8));
  }
  const std::vector mixed{in_lite_topic("a"), in_lite_topic("b")};
  EXPECT_TRUE(fails(producer.send_batch(mixed), Cause::invalid_message, "lite topic"));
}

TEST_F(Sending, ADelayedMessageArrivesAfterALaterOne) {
  create_topic(1);
  Producer producer = new_producer();
  must(producer.send({.topic = topic, .body = "in an hour", .delay = 1h}));
  must(producer.send({.topic = topic, .body = "soon", .delay = 2s}));
  must(producer.send({topic, "now"}));
  EXPECT_TRUE(holds(topic, ElementsAre("now", "soon")));
}

TEST_F(Sending, OnlyCommittedTransactionsArriveAndTheCheckerDecidesOpenOnes) {
  create_topic(1);
  const auto checker = [](const Received& half) {
    return half.body.ends_with("kept") ? Verdict::commit : Verdict::roll_back;
  };
  Producer producer =
      must(Producer::create({.connection = connection, .group = group, .checker = checker}));
  must(producer.roll_back(must(producer.prepare({topic, "rolled back"}))));
  must(producer.commit(must(producer.prepare({topic, "committed"}))));
  must(producer.prepare({topic, "open, dropped"}));
  must(producer.prepare({topic, "open, kept"}));
  EXPECT_TRUE(holds(topic, ElementsAre("committed", "open, kept")));
}

TEST_F(Sending, WhatWouldBeLostOrMisreadIsRefused) {
  create_topic(1);
  Producer producer = new_producer();
  const auto refused = [&](const Message& message, std::string_view why) {
    return fails(producer.send(message), Cause::invalid_message, why);
  };
  EXPECT_TRUE(refused({.topic = topic, .keys = {"two words"}}, "space"));
  EXPECT_TRUE(refused({.topic = topic, .tag = "a\x02"}, "0x02"));
  EXPECT_TRUE(refused({.topic = topic, .properties = {{"TAGS", "x"}}}, "RocketMQ's own"));
  EXPECT_TRUE(refused({.topic = topic, .properties = {{"__BORNHOST", "x"}}}, "RocketMQ's own"));
  EXPECT_TRUE(refused({.topic = topic, .properties = {{"empty", ""}}}, "would be lost"));
  EXPECT_TRUE(refused({topic, std::string(5 << 20, 'x')}, "Split it"));
  EXPECT_TRUE(fails(producer.send({"no spaces", "x"}), Cause::invalid_argument, "not valid"));
  EXPECT_TRUE(fails(producer.send({topic, "x"}, [](auto) { return 1; }), Cause::invalid_argument,
                    "index 1"));
  EXPECT_TRUE(fails(producer.prepare({topic, "x"}), Cause::invalid_argument, "checker"));
}

}  // namespace
}  // namespace keel::client
