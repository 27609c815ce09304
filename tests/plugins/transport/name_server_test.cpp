#include "served_broker.hpp"

namespace keel::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

Request route(std::string topic) { return {RequestCode::route, {{"topic", std::move(topic)}}}; }

Request from_broker(RequestCode code, std::string body = {}) {
  return {code,
          {{"brokerName", "broker-b"},
           {"brokerAddr", "127.0.0.1:1"},
           {"clusterName", "Other"},
           {"brokerId", "0"}},
          std::move(body)};
}

Request registration() {
  return from_broker(RequestCode::register_broker, R"({"topicConfigSerializeWrapper":{
    "dataVersion":{"counter":3,"timestamp":5},"topicConfigTable":{
      "far":{"perm":6,"readQueueNums":4,"writeQueueNums":2},"near":{"perm":6}}}})");
}

struct NameServer : ServedBroker {
  RemotingClient names{broker.address("nameserver")};
};

TEST_F(NameServer, ARouteIsCompactAndFollowsTheTopic) {
  EXPECT_EQ(names.call(route("new")).response_code(), ResponseCode::no_such_topic);
  client.create_topic("new", 3);
  EXPECT_EQ(names.call_ok(route("new")).body,
            R"({"brokerDatas":[{"brokerAddrs":{"0":")" + broker.address("remoting") +
                R"("},"brokerName":"broker-a","cluster":"DefaultCluster",)"
                R"("enableActingMaster":false}],"filterServerTable":{},)"
                R"("queueDatas":[{"brokerName":"broker-a","perm":6,"readQueueNums":3,)"
                R"("topicSysFlag":0,"writeQueueNums":3}]})");
}

TEST_F(NameServer, ABrokerRegistersRenewsAndUnregisters) {
  names.call_ok(registration());
  EXPECT_THAT(names.call_ok(route("far")).body, HasSubstr(R"("readQueueNums":4)"));
  const std::string cluster = names.call_ok({RequestCode::cluster_info}).body;
  EXPECT_THAT(cluster, HasSubstr(R"("broker-b":{"brokerAddrs":{0:"127.0.0.1:1"})"));
  EXPECT_THAT(cluster, HasSubstr(R"({"DefaultCluster":["broker-a"],"Other":["broker-b"]})"));

  const auto changed = [&](const char* version) {
    return names.call_ok(from_broker(RequestCode::query_data_version, version))
        .fields.at("changed");
  };
  EXPECT_EQ(changed(R"({"counter":3,"timestamp":5})"), "false");
  EXPECT_EQ(changed(R"({"counter":4,"timestamp":5})"), "true");

  names.call_ok(from_broker(RequestCode::unregister_broker));
  EXPECT_EQ(names.call(route("far")).response_code(), ResponseCode::no_such_topic);
}

TEST_F(NameServer, ABrokerLeavesWithItsConnection) {
  RemotingClient remote{broker.address("nameserver")};
  remote.call_ok(registration());
  remote.write_raw("makes the name server close the connection");
  remote.await_close();
  EXPECT_THAT(names.call_ok({RequestCode::cluster_info}).body, Not(HasSubstr("broker-b")));
}

TEST_F(NameServer, ARegistrationThatFailsItsChecksumIsRefused) {
  EXPECT_THAT(names.call(registration().with("bodyCrc32", "1")).remark, HasSubstr("checksum"));
}

TEST_F(NameServer, ARegisteredBrokerMayAddOneTopicAndAskForItsSet) {
  const Request lone{RequestCode::register_topic,
                     {{"topic", "lone"}},
                     R"({"queueDatas":[{"brokerName":"broker-b","perm":6,"readQueueNums":7}]})"};
  EXPECT_THAT(names.call(lone).remark, HasSubstr("is not listed"));
  names.call_ok(registration());
  names.call_ok(lone);
  EXPECT_THAT(names.call_ok(route("lone")).body, HasSubstr(R"("readQueueNums":7)"));

  names.call_ok(from_broker(RequestCode::broker_heartbeat));
  EXPECT_THAT(names.call_ok(from_broker(RequestCode::broker_members)).body,
              StartsWith(R"({"brokerMemberGroup":{"brokerAddrs":{0:"127.0.0.1:1"})"));
}

TEST_F(NameServer, AMalformedCompressedRegistrationIsRefused) {
  EXPECT_THAT(names.call(registration().with("compressed", "true")).remark, HasSubstr("malformed"));
}

TEST(Advertising, RoutesAndMessageIdsCarryTheAdvertisedAddress) {
  const BrokerProcess broker{remoting_toml("[broker]\nadvertise = '127.0.0.9:258'")};
  EXPECT_THAT(RemotingClient{broker.address("nameserver")}.call_ok(route("orders")).body,
              HasSubstr("\"127.0.0.9:258\""));
  RemotingClient client{broker.address("remoting")};
  EXPECT_THAT(client.call_ok(requests::send("orders", 0, "x")).fields.at("msgId"),
              StartsWith("7F00000900000102"));
}

TEST(Advertising, ABadAddressStopsTheStart) {
  for (const char* address : {"127.0.0.1:http", "127.0.0.1:0", "0.0.0.0"}) {
    const std::string toml = remoting_toml(fmt::format("[broker]\nadvertise = '{}'", address));
    EXPECT_THAT([&] { BrokerProcess{toml}.terminate(); },
                testing::ThrowsMessage<std::exception>(HasSubstr("Set advertise under [broker]")));
  }
}

}  // namespace
}  // namespace keel::test
