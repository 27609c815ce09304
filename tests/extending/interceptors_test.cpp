// How the broker passes sends through interceptors.

#include <keel/properties.hpp>

#include "extending/fixture.hpp"

namespace keel::test {
namespace {

/// One property of each message in queue 0.
Texts stored(RemotingClient& client, const char* property, const char* topic = "orders") {
  const Frame pulled = client.pull("reader", topic, 0, 0);
  Texts values;
  for (const Message& message : pulled.messages())
    values.emplace_back(find_property(message.properties, property));
  return values;
}

/// The parameter names the sample that runs inline, or the one that runs on its own thread.
struct Intercepting : ::testing::TestWithParam<std::string> {
  void start(std::string_view settings = {}, std::string_view more = {}) {
    broker.emplace(node_toml("", sample_table("interceptor." + GetParam(), settings).append(more)));
    client.emplace(broker->address("remoting"));
  }

  std::optional<BrokerProcess> broker;
  std::optional<RemotingClient> client;
};
INSTANTIATE_TEST_SUITE_P(, Intercepting, ::testing::Values("quick", "slow"),
                         [](const auto& one) { return one.param; });

TEST_P(Intercepting, SetsAndRemovesPropertiesAndSeesWhoSends) {
  start("", "[users.ann]\nsecret = 'ann-secret'\nadmin = true");
  client->credentials = {"ann", "ann-secret"};
  client->call_ok(requests::send("orders", 0, "paid", "private\1x\2kept\1y\2")
                      .with("keelFor", "10.1.1.1 root"));
  EXPECT_THAT(stored(*client, "sender"), ElementsAre("ann@127.0.0.1"));
  EXPECT_THAT(stored(*client, "private"), ElementsAre(""));
  EXPECT_THAT(stored(*client, "kept"), ElementsAre("y"));
}

TEST_P(Intercepting, ARefusalReachesTheProducerAndStoresNothingOfItsBatch) {
  start();
  const Frame refused = client->call(requests::send_batch("orders", 0, {"good", "bad", "good"}));
  EXPECT_EQ(refused.code, 13);
  EXPECT_THAT(refused.remark, HasSubstr("it is bad"));
  EXPECT_EQ(client->call(requests::send("orders", 0, "early")).response_code(), ResponseCode::busy);
  client->call_ok(requests::send_batch("orders", 0, {"one", "two"}));
  EXPECT_THAT(client->pull("reader", "orders", 0, 0).bodies(), ElementsAre("one", "two"));
}

TEST_P(Intercepting, PipelinedSendsKeepTheirOrderAndTheirOwnAnswers) {
  start();
  std::vector<std::int32_t> calls(3'000);
  for (std::size_t i = 0; i < calls.size(); ++i)
    calls[i] = client->start(requests::send("orders", 0, i % 3 == 0 ? "bad" : "good"));
  std::int64_t offset = 0;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const Frame reply = client->await_reply(calls[i]);
    ASSERT_EQ(reply.code, i % 3 == 0 ? 13 : 0);
    if (reply.code != 0) continue;
    ASSERT_EQ(reply.number("queueOffset"), offset++);
  }
}

TEST_P(Intercepting, ItSeesOnlyTheTopicsThatItsPatternsName) {
  start("topics = ['ord*', '!orders-old']");
  for (const char* topic : {"orders-old", "refunds"}) {
    client->create_topic(topic, 1);
    EXPECT_EQ(client->call(requests::send(topic, 0, "bad")).code, 0);
  }
  EXPECT_EQ(client->call(requests::send("orders", 0, "bad")).code, 13);
}

TEST_P(Intercepting, TimersAndRetriesAreNotInterceptedAgain) {
  start();
  const Shell shell{broker->address("nameserver")};
  client->send("orders", 0, "later",
               "DELAY\1"
               "3\2");
  shell.keel({"clock", "advance", "--until-idle"});
  const Frame pulled = client->pull("billing", "orders", 0, 0);
  client->call_ok(send_back("billing", pulled.messages().at(0).position, 0));
  shell.keel({"clock", "advance", "--until-idle"});
  EXPECT_THAT(stored(*client, "trail", "%RETRY%billing"), ElementsAre(GetParam() + "."));
}

TEST(Interceptors, RunInTheFilesOrderWhichAReloadCanChange) {
  const std::string quick = sample_table("interceptor.quick");
  const std::string slow = sample_table("interceptor.slow");
  ReloadableBroker broker{node_toml()};
  RemotingClient client{broker.address("remoting")};
  for (const std::string& tables : {slow + quick, quick + slow, std::string{}}) {
    EXPECT_THAT(broker.reload(node_toml("", tables)), HasSubstr("reloaded"));
    client.send("orders", 0, "paid");
  }
  EXPECT_THAT(stored(client, "trail"), ElementsAre("slow.quick.", "quick.slow.", ""));
}

TEST(Interceptors, OneThatFailsOrHangsRefusesOnlyTheSendsThatItCovers) {
  for (const auto& [flaw, complaint] : {std::pair{"fails", "out of luck"}, {"hangs", "is stuck"}}) {
    const std::string settings = fmt::format("topics = ['orders']\nflaw = '{}'", flaw);
    ReloadableBroker broker{node_toml("", sample_table("interceptor.broken", settings))};
    RemotingClient client{broker.address("remoting")};
    RemotingClient other{broker.address("remoting")};
    const std::int32_t covered = client.start(requests::send("orders", 0, "paid"));
    other.create_topic("refunds", 1);
    EXPECT_EQ(other.send("refunds", 0, "paid"), 0);
    EXPECT_THAT(client.await_reply(covered).remark, HasSubstr(complaint));

    broker.reload(node_toml("", sample_table("interceptor.broken")));
    EXPECT_EQ(client.send("orders", 0, "paid"), 0);
  }
}

TEST(Interceptors, OneThatKeepsCrashingIsDisabledAndItsSendsAreRefused) {
  const TempDir store;
  std::string toml = node_toml("", sample_table("interceptor.broken", "flaw = 'crashes'"));
  const std::string memory = "[storage.memory]";
  toml.replace(toml.find(memory), memory.size(),
               fmt::format("[storage.commitlog]\npath = '{}'", store.path().c_str()));
  for (int run = 0; run < 2; ++run) {
    BrokerProcess broker{toml};
    EXPECT_THROW(RemotingClient{broker.address("remoting")}.send("orders", 0, "paid"),
                 ConnectionLost);
    EXPECT_THAT(broker.log(), HasSubstr("interceptor.broken crashed with SIGABRT in intercept"));
  }
  const BrokerProcess broker{toml};
  EXPECT_THAT(
      RemotingClient{broker.address("remoting")}.call(requests::send("orders", 0, "paid")).remark,
      HasSubstr("disabled"));
}

TEST(Interceptors, TestBrokerTakesOne) {
  TestBroker broker{{"interceptor.quick.library=" + sample("interceptor_quick")}};
  broker.send({.topic = "orders", .body = "paid"});
  EXPECT_EQ(broker.read("orders").at(0).properties.at("trail"), "quick.");
}

TEST(Interceptors, ARedriveToTheTopicPublishesNothingThatAClientHasWrittenAsARetry) {
  const BrokerProcess broker{node_toml("", sample_table("interceptor.quick") + "[groups.g]")};
  const Shell shell{broker.address("nameserver")};
  RemotingClient client{broker.address("remoting")};
  client.call_ok(heartbeat("member", "g"));
  client.send("orders", 0, "true", "UNIQ_KEY\1real\2");
  for (const char* id : {"real", "made-up"}) {
    client.send("%RETRY%g", 0, "forged",
                fmt::format("UNIQ_KEY\1{}\2RETRY_TOPIC\1orders\2trail\1mine\2", id));
  }
  const Frame retries = client.pull("g", "%RETRY%g", 0, 0);
  for (const Message& retry : retries.messages())
    client.call_ok(send_back("g", retry.position, -1));

  EXPECT_TRUE(
      shell.exits(1, {"dlq", "redrive", "g", "--to-topic"}, "holds no message with its id"));
  EXPECT_THAT(client.pull("reader", "orders", 0, 0).bodies(), ElementsAre("true", "true"));
  EXPECT_THAT(stored(client, "trail"), ElementsAre("quick.", "quick."));
  EXPECT_EQ(shell.report({"dlq", "list", "g"}).size(), 1U);
}

TEST(Interceptors, TheCommandLineWaitsWhenItIsToldToSlowDown) {
  const BrokerProcess broker{node_toml("", "[interceptor.quota]\nmessages = 2000")};
  const Shell shell{broker.address("nameserver")};
  shell.keel({"send", "orders"}, numbered_lines(0, 3'500));
  shell.keel({"topic", "copy", "orders", "copies", "--queues", "1"});
  EXPECT_TRUE(shell.keel({"consume", "copies", "--until-end"}) == numbered_lines(0, 3'500));
}

}  // namespace
}  // namespace keel::test
