#include "test_broker.hpp"

namespace keel::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

using Sending = OnEachStorage;
KEEL_ON_EACH_STORAGE(Sending);

Outgoing first_send_to(std::string_view topic) {
  return {.message = {.topic = topic, .body = "x"}, .model_topic = "TBW102", .model_queues = 4};
}

TEST_P(Sending, AMessageArrivesWhole) {
  const IpEndpoint sender{.ip = {1, 2, 3, 4, 5, 6, 7, 8, 9}, .is_v6 = true, .port = 40'000};
  const std::string properties = to_properties({{"TAGS", "paid"}, {"UNIQ_KEY", "k"}, {"é", "ü"}});
  const Receipt receipt = must(broker.send({{.topic = "orders",
                                             .queue_id = 1,
                                             .flag = 7,
                                             .born_time = 99,
                                             .born_host = sender,
                                             .body = "123456789",
                                             .properties = properties}}));

  const Received got = broker.read_all({"orders", 1}).at(0);
  EXPECT_EQ(got.body, "123456789");
  EXPECT_EQ(got.properties, (PropertyMap{{"CLUSTER", "DefaultCluster"},
                                         {"MSG_REGION", "DefaultRegion"},
                                         {"TAGS", "paid"},
                                         {"TRACE_ON", "true"},
                                         {"UNIQ_KEY", "k"},
                                         {"é", "ü"}}));
  EXPECT_EQ(got.numbers.flag, 7);
  EXPECT_EQ(got.numbers.born_time, 99);
  EXPECT_EQ(got.numbers.born_host.ip, sender.ip);
  EXPECT_EQ(got.numbers.born_host.port, 40'000);
  EXPECT_EQ(got.numbers.store_time, broker.now());
  EXPECT_EQ(got.numbers.position, receipt.position);
  EXPECT_EQ(got.numbers.body_crc, 0xCBF43926 & 0x7FFFFFFF);  // CRC-32's check value, masked.
}

TEST_P(Sending, MessagesWithoutAUniqueKeyGetDistinctOnes) {
  must(broker.send(orders, "a", {{"CLUSTER", "old"}, {"POP_CK", "old"}}));
  must(broker.send(orders, "b"));

  const auto all = broker.read_all(orders);
  EXPECT_NE(all.at(0).properties.at("UNIQ_KEY"), all.at(1).properties.at("UNIQ_KEY"));
  EXPECT_THAT(all[0].properties, Contains(Pair("CLUSTER", "DefaultCluster")));
  EXPECT_FALSE(all[0].properties.contains("POP_CK"));
}

TEST_P(Sending, EachSendOfOneCallHasItsOwnOutcome) {
  const std::string oversize((4 << 20) + 1, 'x');
  const std::vector<Outgoing> messages{{{.topic = "orders", .body = "a"}},
                                       {{.topic = "orders", .queue_id = 2}},
                                       first_send_to("made-on-the-way"),
                                       {{.topic = "orders", .body = "refused with the next"}},
                                       {.message = {.body = oversize}, .continues_batch = true},
                                       {{.topic = "orders", .body = "b"}},
                                       {.message = {.body = "c"}, .continues_batch = true}};

  const auto outcomes = broker.send_all(messages);
  EXPECT_EQ(must(outcomes.at(0)).offset, 0);
  EXPECT_TRUE(fails(outcomes.at(1), Cause::invalid_argument, "no queue 2"));
  EXPECT_EQ(must(outcomes.at(2)).offset, 0);
  EXPECT_TRUE(fails(outcomes.at(3), Cause::invalid_message, "max_message_size"));
  EXPECT_TRUE(fails(outcomes.at(4), Cause::invalid_message));
  EXPECT_EQ(must(outcomes.at(5)).offset, 1);
  EXPECT_EQ(must(outcomes.at(6)).offset, 2);
  EXPECT_THAT(broker.bodies(orders), ElementsAre("a", "b", "c"));
}

TEST_P(Sending, MoreThanOneAppendCanHoldIsStoredInOrder) {
  const std::string body(4 << 20, 'x');
  const std::vector<Outgoing> messages(17, {{.topic = "orders", .body = body}});

  QueueOffset expected = 0;
  for (const auto& outcome : broker.send_all(messages)) EXPECT_EQ(must(outcome).offset, expected++);
  EXPECT_EQ(broker->offsets.bounds(orders).end, 17);
}

TEST_P(Sending, TheSizeOfABatchIncludesItsProperties) {
  const std::string properties = to_properties({{"p", std::string(30'000, 'p')}});
  const std::vector<Outgoing> batch(
      200, {.message = {.topic = "orders", .properties = properties}, .continues_batch = true});
  EXPECT_TRUE(fails(broker.send_all(batch).at(0), Cause::invalid_message, "max_message_size"));
}

TEST_P(Sending, TheBrokerSpreadsSendsThatNameNoQueue) {
  for (int i = 0; i < 6; ++i) must(broker.send({"orders", -1}, "x"));
  EXPECT_EQ(broker->offsets.bounds({"orders", 0}).end, 3);
  EXPECT_EQ(broker->offsets.bounds({"orders", 1}).end, 3);
}

TEST_P(Sending, AMessageGroupGetsTheQueueThatGuavaGivesIt) {
  must(broker->catalog.put_topic("wide", {1'000, 1'000}));
  const std::map<std::string, std::int32_t> queues{{"order-1", 489},
                                                   {"order-2", 184},
                                                   {"a much longer message group", 250},
                                                   {"订单", 50},
                                                   {"\U0001F600", 748}};
  for (const auto& [group, queue] : queues) {
    EXPECT_EQ(must(broker.send({"wide", -1}, "x", {{"__SHARDINGKEY", group}})).queue_id, queue);
  }
}

TEST_P(Sending, RefusalsNameTheirCause) {
  must(broker->catalog.put_topic("archive", {.permissions = permission::read}));

  EXPECT_TRUE(fails(broker.send({"archive", 0}, "x"), Cause::forbidden, "write permission"));
  EXPECT_TRUE(fails(broker.send({"TBW102", 0}, "x"), Cause::forbidden, "broker's own"));
  EXPECT_TRUE(fails(broker.send({"unknown", 0}, "x"), Cause::no_such_topic, "unknown"));
  EXPECT_TRUE(fails(broker.send(first_send_to("../x")), Cause::invalid_argument, "ASCII letters"));
  EXPECT_TRUE(fails(broker.send(first_send_to(std::string(128, 't'))), Cause::invalid_argument));
  EXPECT_TRUE(fails(broker.send(orders, "x", {{"big", std::string(32'000, 'p')}}),
                    Cause::invalid_message, "properties"));
  EXPECT_THAT(broker.bodies(orders), IsEmpty());
}

TEST_P(Sending, AFirstSendCreatesTheTopicAndItsRoute) {
  must(broker.send(first_send_to("fresh")));

  EXPECT_EQ(broker->catalog.find_topic("fresh"), (TopicConfig{4, 4}));
  EXPECT_EQ(broker.routes().route("fresh").at(0).write_queues, 4);
}

TEST_P(Sending, AutoCreationCanBeSwitchedOffLater) {
  broker.setup.broker = "auto_create_topics = false\nauto_create_groups = false";
  broker.restart();

  EXPECT_THAT(broker.routes().route("TBW102"), IsEmpty());
  EXPECT_TRUE(fails(broker.send(first_send_to("fresh")), Cause::no_such_topic));
  EXPECT_TRUE(fails(broker.pull(orders, 0), Cause::no_such_group, "auto_create_groups"));
}

TEST_P(Sending, ATypeIsEnforcedOnlyWhereItIsStrict) {
  const std::map<std::string, PropertyMap> by_type{
      {"NORMAL", {}},
      {"FIFO", {{"__SHARDINGKEY", "k"}}},
      {"DELAY", {{"TIMER_DELIVER_MS", "1"}}},
      {"PRIORITY", {{"_SYS_MSG_PRIORITY_", "1"}}},
      {"TRANSACTION", {{"TRAN_MSG", "True"}, {"PGROUP", "p"}}}};
  for (const std::string topic : {"NORMAL", "FIFO", "DELAY", "TRANSACTION", "PRIORITY", "MIXED"}) {
    must(broker->catalog.put_topic("loose", {.attributes = {{"message.type", topic}}}));
    must(broker->catalog.put_topic(
        topic, {.attributes = {{"message.type", topic}, {strict_type_attribute, "true"}}}));
    for (const auto& [type, properties] : by_type) {
      EXPECT_EQ(broker.send({topic, 0}, "x", properties).ok(), topic == type || topic == "MIXED");
      EXPECT_TRUE(broker.send({"loose", 0}, "x", properties).ok());
    }
  }
  EXPECT_TRUE(fails(broker->catalog.put_topic("t", {.attributes = {{"message.type", "FAST"}}}),
                    Cause::invalid_argument, "FAST"));
}

TEST_P(Sending, WhatCannotBeHonouredIsRefused) {
  const std::vector<std::pair<PropertyMap, const char*>> refusals{
      {{{"DELAY", "1"}, {"TRAN_MSG", "true"}, {"PGROUP", "p"}}, "a transaction and a delay"},
      {{{"DELAY", "1"}, {"__SHARDINGKEY", "k"}}, "a message group and a delay"},
      {{{"TRAN_MSG", "true"}}, "PGROUP"},
      {{{"DELAY", "soon"}}, "DELAY is"},
      {{{"TIMER_DELAY_MS", "99999999999999999999"}}, "64 bits"},
      {{{"TIMER_DELAY_SEC", "9223372036854775807"}}, "366 days"},
      {{{"TIMER_DELIVER_MS", std::to_string(broker.now() + 366 * days + 1)}}, "366 days"}};
  for (const auto& [properties, reason] : refusals) {
    EXPECT_TRUE(fails(broker.send(orders, "x", properties), Cause::invalid_message, reason));
  }
  const std::string delayed = to_properties({{"DELAY", "1"}});
  const std::vector<Outgoing> batch{{{.topic = "orders"}}, {{.properties = delayed}, true}};
  EXPECT_TRUE(fails(broker.send_all(batch).at(0), Cause::invalid_message, "one by one"));
  broker.advance(1 * hours);
  EXPECT_THAT(broker.bodies(orders), IsEmpty());
}

TEST_P(Sending, TopicsAndGroupsAreCheckedWhenPut) {
  auto& catalog = broker->catalog;
  EXPECT_TRUE(fails(catalog.put_topic("t", {.read_queues = -1}), Cause::invalid_argument, "-1"));
  EXPECT_TRUE(fails(catalog.put_topic("t", {.write_queues = 1 << 30}), Cause::invalid_argument));
  EXPECT_TRUE(fails(catalog.put_topic("t", {.permissions = 8}), Cause::invalid_argument));
  EXPECT_TRUE(fails(catalog.put_topic("rmq_sys_x", {}), Cause::invalid_argument, "reserved"));
  EXPECT_TRUE(fails(catalog.put_group(std::string(121, 'g'), {}), Cause::invalid_argument, "120"));
}

}  // namespace
}  // namespace keel::test
