#include "served_broker.hpp"

#include "support/becomes.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using BrokerPort = ServedBroker;

Request held_pull(std::int64_t offset, std::string_view tags = "*") {
  return requests::pull("g", "orders", 0, offset)
      .with("sysFlag", "6")
      .with("subscription", tags)
      .with("suspendTimeoutMillis", "60000");
}

/// As Apache's C++ client writes it: enums as numbers, a quoted version, no expression type.
Request cpp_heartbeat(std::string_view id) {
  return {RequestCode::heartbeat,
          {},
          fmt::format(R"({{"clientID":"{}","consumerDataSet":[{{"groupName":"g","consumeType":1,
            "messageModel":1,"consumeFromWhere":0,"subscriptionDataSet":[{{"topic":"orders",
            "subString":"A","subVersion":"7","codeSet":[0]}}]}}]}})",
                      id)};
}

/// Requests on one connection are taken in order, so this shows that the earlier ones have been.
void catch_up(RemotingClient& client) { client.query_offset("g", "orders", 0); }

TEST_F(BrokerPort, RepliesMirrorTheHeaderEncodingOnBothPorts) {
  RemotingClient binary{broker.address("vip"), remoting::Encoding::binary};
  EXPECT_EQ(binary.call_ok(requests::send("orders", 0, "a")).encoding, remoting::Encoding::binary);
  EXPECT_EQ(client.call_ok(requests::send("orders", 0, "b")).encoding, remoting::Encoding::json);
  EXPECT_THAT(binary.pull("g", "orders", 0, 0).bodies(), ElementsAre("a", "b"));
}

TEST_F(BrokerPort, AnUnknownRequestGetsCode3AndAOneWayRequestNothing) {
  client.one_way({RequestCode{9999}});
  client.one_way(requests::send("orders", 0, "quiet"));
  client.one_way(requests::send("unknown", 9, "refused quietly"));
  EXPECT_EQ(client.send("orders", 0, "loud"), 1);

  EXPECT_EQ(client.call({RequestCode{9999}}).code, 3);
  EXPECT_EQ(client.call({RequestCode::route, {{"topic", "orders"}}}).code, 3);
  EXPECT_THAT(client.unclaimed(), IsEmpty());
}

TEST_F(BrokerPort, ABatchIsKnownByItsFieldAndGetsAnIdForEachMessage) {
  Request batch = requests::send_batch("orders", 0, {"a", "b"});
  batch.code = RequestCode::send_v2;
  const Frame reply = client.call_ok(batch);

  const Frame pulled = client.pull("g", "orders", 0, 0);
  const auto id = [&](const Message& message) {
    return fmt::format("7F000001{:08X}{:016X}", broker.port("remoting"), message.position);
  };
  const std::vector<Message> messages = pulled.messages();
  EXPECT_EQ(reply.fields.at("msgId"), id(messages.at(0)) + "," + id(messages.at(1)));

  EXPECT_EQ(client
                .call(batch.with("i",
                                 "DELAY\x01"
                                 "3"))
                .response_code(),
            ResponseCode::illegal_message);
  batch.body.pop_back();
  EXPECT_EQ(client.call(batch).response_code(), ResponseCode::illegal_message);
}

TEST_F(BrokerPort, ABadFieldIsNamedAndTheConnectionLivesOn) {
  const Frame refusal = client.call(requests::pull("g", "orders", 0, 0).with("queueId", "one"));
  EXPECT_EQ(refusal.response_code(), ResponseCode::invalid_parameter);
  EXPECT_THAT(refusal.remark, HasSubstr("queueId"));
  EXPECT_NE(client.call({RequestCode::heartbeat, {}, "{broken"}).code, 0);
  EXPECT_EQ(client.send("orders", 0, "x"), 0);
}

TEST_F(BrokerPort, ABadFrameClosesOnlyItsConnection) {
  RemotingClient stranger{broker.address("remoting")};
  stranger.write_raw("GET / HTTP/1.1\r\n\r\n");
  stranger.await_close();
  EXPECT_THAT(broker.log(), HasSubstr("closing the connection from 127.0.0.1:"));
  EXPECT_EQ(client.send("orders", 0, "x"), 0);
}

TEST_F(BrokerPort, AHeldPullSleepsThroughOtherTagsAndWakesForItsOwn) {
  const std::int32_t held = client.start(held_pull(0, "B"));
  catch_up(client);
  RemotingClient producer{broker.address("remoting")};
  producer.send("orders", 0, "a", "TAGS\1A\2");
  producer.send("orders", 0, "b", "TAGS\1B\2");

  const Frame reply = client.await_reply(held);
  EXPECT_THAT(reply.bodies(), ElementsAre("b"));
  EXPECT_EQ(reply.number("nextBeginOffset"), 2);
}

TEST_F(BrokerPort, AHeldPullThatTimesOutStillCarriesItsOffsets) {
  client.send("orders", 0, "x");
  const Frame reply = client.call(held_pull(1).with("suspendTimeoutMillis", "1"));
  EXPECT_EQ(reply.response_code(), ResponseCode::pull_nothing_new);
  EXPECT_EQ(reply.fields, (FieldMap{{"maxOffset", "1"},
                                    {"minOffset", "0"},
                                    {"nextBeginOffset", "1"},
                                    {"suggestWhichBrokerId", "0"}}));
}

TEST_F(BrokerPort, AHeldPullCommitsOnArrivalAndNotOnWaking) {
  const std::int32_t held =
      client.start(held_pull(0).with("sysFlag", "7").with("commitOffset", "3"));
  EXPECT_EQ(client.query_offset("g", "orders", 0), 3);
  client.commit("g", "orders", 0, 8);
  client.send("orders", 0, "x");
  client.await_reply(held);
  EXPECT_EQ(client.query_offset("g", "orders", 0), 8);
}

TEST_F(BrokerPort, ClosingAConnectionEndsItsMembershipAndItsPolls) {
  EXPECT_GE(client.call_ok(cpp_heartbeat("stays")).version, 232);
  client.await_request(RequestCode::members_changed);
  {
    RemotingClient leaver{broker.address("remoting")};
    leaver.start(held_pull(0));
    leaver.call_ok(cpp_heartbeat("leaves"));
    client.await_request(RequestCode::members_changed);
  }
  EXPECT_EQ(client.await_request(RequestCode::members_changed).fields.at("consumerGroup"), "g");
  EXPECT_EQ(client.call_ok({RequestCode::consumer_list, {{"consumerGroup", "g"}}}).body,
            R"({"consumerIdList":["stays"]})");
  EXPECT_EQ(client.send("orders", 0, "wakes nobody"), 0);
}

TEST_F(BrokerPort, AClientThatIsSlowToReadGetsEveryReplyAndDelaysNobody) {
  constexpr int pulls = 60;  // Far more output than a connection may buffer.
  for (int i = 0; i < pulls / 2; ++i) client.start(held_pull(0));
  catch_up(client);
  RemotingClient other{broker.address("remoting")};
  const std::string body(1 << 20, 'x');
  other.send("orders", 0, body);
  for (int i = 0; i < pulls / 2; ++i) client.start(held_pull(0));
  EXPECT_EQ(other.send("orders", 1, "served meanwhile"), 0);

  for (int i = 0; i < pulls; ++i) ASSERT_EQ(client.await_any_reply().bodies().at(0), body);
}

TEST_F(BrokerPort, ACongestedMemberStillHearsOfANewOne) {
  client.send("orders", 0, std::string(4 << 20, 'x'));
  client.call_ok(cpp_heartbeat("busy"));
  client.await_request(RequestCode::members_changed);
  for (int i = 0; i < 10; ++i) client.start(held_pull(0));
  client.await_any_reply();

  RemotingClient newcomer{broker.address("remoting")};
  newcomer.call_ok(cpp_heartbeat("new"));
  EXPECT_EQ(client.await_request(RequestCode::members_changed).fields.at("consumerGroup"), "g");
}

TEST_F(BrokerPort, ACongestedMemberPassesItsTurnToPopOn) {
  const Request pop{RequestCode::pop,
                    {{"consumerGroup", "g"},
                     {"topic", "orders"},
                     {"queueId", "1"},
                     {"maxMsgNums", "1"},
                     {"invisibleTime", "60000"},
                     {"pollTime", "60000"}}};
  client.send("orders", 0, std::string(4 << 20, 'x'));
  client.start(pop);
  for (int i = 0; i < 10; ++i) client.start(held_pull(0));
  client.await_any_reply();

  RemotingClient healthy{broker.address("remoting")};
  const std::int32_t waiting = healthy.start(pop);
  healthy.send("orders", 1, "job");
  EXPECT_THAT(healthy.await_reply(waiting).bodies(), ElementsAre("job"));
}

TEST_F(BrokerPort, HeldPullsAreLimitedByTheirSize) {
  const std::string tag(63 << 10, 't');
  for (int i = 0; i < 1'024; ++i) client.start(held_pull(0, tag));
  EXPECT_THAT(client.call(held_pull(0, tag)).remark, HasSubstr("1024 requests waiting"));
}

TEST_F(BrokerPort, PipelinedSendsOfAnySizeKeepTheirOrder) {
  const auto body = [](int i) {
    return std::string(std::size_t{1} << (i * 7 % 21), char('a' + i % 26));
  };
  std::vector<std::int32_t> sent;
  sent.reserve(200);
  for (int i = 0; i < 200; ++i) sent.push_back(client.start(requests::send("orders", 0, body(i))));
  for (int i = 0; i < 200; ++i) {
    ASSERT_EQ(client.await_reply(sent[i]).number("queueOffset"), i);
    ASSERT_EQ(client.pull("g", "orders", 0, i).bodies().at(0), body(i));
  }
}

TEST_F(BrokerPort, PipelinedChangesTakeEffectInTheirOrder) {
  std::vector<std::int32_t> sent;
  for (int round = 0; round < 50; ++round) {
    client.start(requests::create_topic("brief", 1));
    sent.push_back(client.start(requests::send("brief", 0, "x").without("c")));
    client.start({RequestCode::delete_topic, {{"topic", "brief"}}});
  }
  for (const std::int32_t opaque : sent)
    ASSERT_EQ(client.await_reply(opaque).number("queueOffset"), 0);
}

TEST_F(BrokerPort, AnOrderedPopSeesTheAckThatWasPipelinedBeforeIt) {
  const Request pop{RequestCode::pop,
                    {{"consumerGroup", "g"},
                     {"topic", "orders"},
                     {"queueId", "0"},
                     {"maxMsgNums", "1"},
                     {"invisibleTime", "60000"},
                     {"initMode", "0"},
                     {"order", "true"}}};
  for (int i = 0; i < 50; ++i) client.send("orders", 0, std::to_string(i));
  for (int i = 0; i < 50; ++i) {
    const Frame popped = client.call_ok(pop);
    ASSERT_THAT(popped.bodies(), ElementsAre(std::to_string(i)));
    Request ack =
        pop.with("offset", std::to_string(i)).with("extraInfo", "0 " + popped.fields.at("popTime"));
    ack.code = RequestCode::ack;
    client.start(ack);
  }
}

TEST(Connections, ThosePastTheLimitAreClosedAtOnce) {
  const BrokerProcess broker{remoting_toml("max_connections = 1")};
  RemotingClient first{broker.address("remoting")};
  catch_up(first);
  RemotingClient{broker.address("remoting")}.await_close();
  EXPECT_TRUE(becomes([&] { return broker.log(); }, HasSubstr("max_connections")));
  EXPECT_EQ(first.send("orders", 0, "x"), 0);
}

}  // namespace
}  // namespace keel::test
