// Remoting through one address.

#include <nlohmann/json.hpp>

#include "remoting/frame_writer.hpp"
#include "served_broker.hpp"
#include "support/becomes.hpp"

namespace keel::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

Request joining(const std::string& client_id) {
  return {
      RequestCode::heartbeat,
      {},
      fmt::format(
          R"({{"clientID":"{}","consumerDataSet":[{{"groupName":"billing","subscriptionDataSet":[{{"topic":"orders","subString":"*"}}]}}]}})",
          client_id)};
}

/// "orders" is on broker-a and broker-b, and "notes" on broker-b alone.
struct ProxyPort : ServedBroker {
  ProxyPort() {
    EXPECT_TRUE(becomes([&] { return through.call(send_to("broker-b")).code; }, 0));
  }
  void TearDown() override {
    EXPECT_EQ(proxy.terminate(), 0) << proxy.log();
    ServedBroker::TearDown();
  }

  std::string second_toml() const {
    return fmt::format(R"(
        broker = {{name = "broker-b", nameservers = ["{}"]}}
        transport.remoting.listen = "127.0.0.1:0"
        [storage.memory]
        [replication.standalone]
        [filter.tag]
        [topics.orders]
        [topics.notes])",
                       broker.address("nameserver"));
  }

  static Request send_to(const std::string& name, std::string_view body = "text") {
    return requests::send("orders", 0, body).with("n", name);
  }

  std::unique_ptr<BrokerProcess> second = std::make_unique<BrokerProcess>(second_toml());
  BrokerProcess proxy{fmt::format(R"(
      broker.nameservers = ["{}"]
      transport.remoting = {{proxy_listen = "127.0.0.1:0", proxy_advertise = "mq.example:80"}})",
                                  broker.address("nameserver"))};
  RemotingClient through{proxy.address("proxy")};
  const Request list_members{RequestCode::consumer_list, {{"consumerGroup", "billing"}}};
};

TEST_F(ProxyPort, EveryRouteLeadsBackToIt) {
  const json route = json::parse(through.call_ok({RequestCode::route, {{"topic", "orders"}}}).body);
  ASSERT_EQ(route["brokerDatas"].size(), 2U);
  for (const json& one : route["brokerDatas"])
    EXPECT_EQ(one["brokerAddrs"], json({{"0", "mq.example:80"}}));
  EXPECT_EQ(through.call({RequestCode::route, {{"topic", "absent"}}}).response_code(),
            ResponseCode::no_such_topic);
}

TEST_F(ProxyPort, ARequestGoesToTheBrokerThatItNamesOrElseToTheOnlyOne) {
  through.call_ok(send_to("broker-a", "for a"));
  const Request pull = requests::pull("billing", "orders", 0, 0);
  EXPECT_THAT(through.call_ok(pull.with("bname", "broker-a")).bodies(), ElementsAre("for a"));
  EXPECT_THAT(through.call_ok(pull.with("bname", "broker-b")).bodies(), ElementsAre("text"));
  EXPECT_THAT(through.call(pull).remark, HasSubstr("names no broker"));
  EXPECT_EQ(through.call(send_to("broker-c")).response_code(), ResponseCode::unavailable);
  through.send("notes", 0, "nameless");
  EXPECT_THAT(RemotingClient{second->address("remoting")}.pull("billing", "notes", 0, 0).bodies(),
              ElementsAre("nameless"));
  EXPECT_EQ(through.call(requests::create_topic("new", 1)).response_code(),
            ResponseCode::unknown_request);
}

TEST_F(ProxyPort, PipelinedSendsKeepTheirOrderHoweverLarge) {
  std::vector<std::int32_t> sent(60);
  for (std::int32_t& opaque : sent)
    opaque = through.start(send_to("broker-a", std::string(500'000, 'x')));
  for (std::int64_t offset = 0; const std::int32_t opaque : sent) {
    EXPECT_EQ(through.await_reply(opaque).number("queueOffset"), offset++);
  }
}

TEST_F(ProxyPort, RepliesWaitAtTheMasterWhileTheClientDoesNotRead) {
  const std::string body(1 << 20, 'x');
  through.call_ok(send_to("broker-a", body));
  std::vector<std::int32_t> pulls(150);
  for (std::int32_t& opaque : pulls)
    opaque = through.start(requests::pull("billing", "orders", 0, 0).with("bname", "broker-a"));
  // The proxy meanwhile carries as much for a client that does read.
  RemotingClient other{proxy.address("proxy")};
  for (int i = 0; i < 150; ++i)
    other.call_ok(requests::pull("audit", "orders", 0, 0).with("bname", "broker-a"));
  const Frame served = RemotingClient{broker.address("remoting")}.call_ok(
      {RequestCode::traffic_stats,
       {{"statsName", "GROUP_GET_NUMS"}, {"statsKey", "orders@billing"}}});
  EXPECT_LT(json::parse(served.body)["statsHour"]["sum"], 100);
  for (const std::int32_t opaque : pulls)
    EXPECT_GT(through.await_reply(opaque).body.size(), body.size());
}

TEST_F(ProxyPort, KeelSendsAndConsumesThroughIt) {
  const BrokerProcess near{
      fmt::format("broker.nameservers = ['{}']\ntransport.remoting.proxy_listen = '127.0.0.1:0'",
                  broker.address("nameserver"))};
  const auto run = [&](std::vector<std::string> arguments, std::string_view input = {}) {
    arguments.insert(arguments.end(), {"--nameserver", near.address("proxy")});
    const Finished finished = run_keel(arguments, ".", {}, input);
    return finished.output + finished.errors;
  };
  EXPECT_THAT(run({"send", "notes"}, "remember\n"), testing::Not(HasSubstr("not supported")));
  EXPECT_THAT(run({"consume", "notes", "--from", "first", "--until-end"}), HasSubstr("remember"));
}

TEST_F(ProxyPort, AClientIsAMemberEverywhereAndIsReachedUntilItGoes) {
  RemotingClient on_second{second->address("remoting")};
  {
    RemotingClient member{proxy.address("proxy")};
    member.call_ok(joining("behind"));
    for (RemotingClient* direct : {&client, &on_second}) {
      EXPECT_TRUE(becomes([&] { return direct->call(list_members).body; }, HasSubstr("behind")));
    }
    client.call_ok(joining("direct"));
    member.await_request(RequestCode::members_changed);

    const std::int32_t asked =
        on_second.start({RequestCode::consumer_running_info,
                         {{"consumerGroup", "billing"}, {"clientId", "behind"}}});
    std::string answer;
    remoting::FrameWriter{answer,
                          reply_header(member.await_request(RequestCode::consumer_running_info))}
        .finish("{}");
    member.write_raw(answer);
    EXPECT_EQ(on_second.await_reply(asked).body, "{}");
  }
  EXPECT_TRUE(
      becomes([&] { return on_second.call(list_members).remark; }, HasSubstr("no members")));
}

TEST_F(ProxyPort, ALostMasterFailsItsOwnRequestsAndItsSuccessorKnowsTheMember) {
  through.call_ok(joining("behind"));
  const std::int32_t poll = through.start(requests::pull("billing", "orders", 0, 1)
                                              .with("bname", "broker-b")
                                              .with("sysFlag", "6")
                                              .with("suspendTimeoutMillis", "60000"));
  through.call_ok(send_to("broker-a"));
  second->kill();
  EXPECT_EQ(through.await_reply(poll).response_code(), ResponseCode::unavailable);
  through.call_ok(send_to("broker-a"));

  second = std::make_unique<BrokerProcess>(second_toml());
  EXPECT_TRUE(becomes([&] { return through.call(send_to("broker-b")).code; }, 0));
  EXPECT_THAT(RemotingClient{second->address("remoting")}.call_ok(list_members).body,
              HasSubstr("behind"));
}

TEST(ProxyPortOfABroker, ReachesItsOwnNodeWhateverThatAdvertises) {
  BrokerProcess node{"broker.advertise = '127.0.0.1:1'\n" +
                     remoting_toml("proxy_listen = '127.0.0.1:0'")};
  RemotingClient client{node.address("proxy")};
  client.send("orders", 0, "paid");
  EXPECT_THAT(client.pull("billing", "orders", 0, 0).bodies(), ElementsAre("paid"));
  EXPECT_EQ(node.terminate(), 0);
}

}  // namespace
}  // namespace keel::test
