// Name servers and brokers as separate processes.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <thread>

#include "support/becomes.hpp"
#include "support/broker_process.hpp"
#include "support/files.hpp"
#include "support/remoting_client.hpp"

namespace keel::test {
namespace {

using remoting::RequestCode;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string name_server_toml(std::string_view address = "127.0.0.1:0") {
  return fmt::format("[transport.remoting]\nnameserver_listen = '{}'\n", address);
}

std::string list_of(const auto&... name_servers) {
  return (fmt::format("'{}',", name_servers.address("nameserver")) + ...);
}

/// `more` continues the [transport.remoting] table, and may add others.
std::string broker_toml(std::string_view name, std::string_view name_servers,
                        std::string_view more = {}) {
  return fmt::format(R"(
    [broker]
    name = '{}'
    nameservers = [{}]
    [storage.memory]
    [replication.standalone]
    [allocator.average]
    [topics.orders]
    queues = 2
    [transport.remoting]
    listen = '127.0.0.1:0'
    {})",
                     name, name_servers, more);
}

auto route_on(const BrokerProcess& name_server, std::string topic = "orders") {
  return [&name_server, topic = std::move(topic)] {
    RemotingClient client{name_server.address("nameserver")};
    return client.call({RequestCode::route, {{"topic", topic}}}).body;
  };
}

auto log_of(const BrokerProcess& node) {
  return [&node] { return node.log(); };
}

auto has_master(const BrokerProcess& broker) {
  return HasSubstr(fmt::format(R"("0":"{}")", broker.address("remoting")));
}

std::string ask_for_queues(const BrokerProcess& broker) {
  return RemotingClient{broker.address("remoting")}
      .call_ok({RequestCode::query_assignment,
                {},
                R"({"topic":"orders","consumerGroup":"g","messageModel":"BROADCASTING"})"})
      .body;
}

struct Cluster : testing::Test {
  BrokerProcess names{name_server_toml()};
};

TEST_F(Cluster, EveryNameServerRoutesATopicToAllItsBrokers) {
  const BrokerProcess other_names{name_server_toml()};
  BrokerProcess a{broker_toml("a", list_of(names, other_names))};
  BrokerProcess b{broker_toml("b", list_of(names, other_names))};
  for (const auto& route : {route_on(names), route_on(other_names)}) {
    EXPECT_TRUE(becomes(route, AllOf(has_master(a), has_master(b))));
  }

  RemotingClient{b.address("remoting")}.create_topic("orders", 5);
  EXPECT_TRUE(becomes(route_on(other_names), HasSubstr(R"("readQueueNums":5)")));

  EXPECT_EQ(b.terminate(), 0);
  EXPECT_TRUE(becomes(route_on(names), AllOf(has_master(a), Not(has_master(b)))));
  EXPECT_THAT(names.log(), Not(HasSubstr("stopped renewing")));
}

TEST_F(Cluster, AStalledOrDeadNameServerHoldsUpNothing) {
  const BrokerProcess stalled{name_server_toml()};
  BrokerProcess dead{name_server_toml()};
  freeze(stalled.pid());
  dead.kill();

  BrokerProcess a{broker_toml("a", list_of(stalled, dead, names))};

  EXPECT_TRUE(becomes(route_on(names), has_master(a)));
  EXPECT_THAT(ask_for_queues(a), HasSubstr(R"("brokerName":"a")"));
  EXPECT_TRUE(becomes(
      log_of(a), HasSubstr("cannot register with the name server " + dead.address("nameserver"))));
  EXPECT_EQ(a.terminate(), 0);
}

TEST_F(Cluster, ARestartedNameServerLearnsEverythingAgain) {
  const BrokerProcess a{broker_toml("a", list_of(names))};
  EXPECT_TRUE(becomes(route_on(names), has_master(a)));
  names.kill();
  const BrokerProcess restarted{name_server_toml(names.address("nameserver"))};
  EXPECT_TRUE(becomes(route_on(restarted), has_master(a)));
}

TEST_F(Cluster, AFrozenBrokerLeavesTheRoutesAndReturns) {
  const BrokerProcess a{broker_toml("a", list_of(names))};
  EXPECT_TRUE(becomes(route_on(names), has_master(a)));
  freeze(a.pid());
  EXPECT_TRUE(becomes(route_on(names), Not(has_master(a))));
  ASSERT_EQ(kill(a.pid(), SIGCONT), 0);
  EXPECT_TRUE(becomes(route_on(names), has_master(a)));
}

TEST_F(Cluster, AMasterWithAnOlderEpochWaitsUntilTheNewerHasGone) {
  std::optional<RemotingClient> newer{names.address("nameserver")};
  newer->call_ok({RequestCode::register_broker,
                  {{"brokerName", "a"},
                   {"brokerAddr", "127.0.0.1:1"},
                   {"clusterName", "DefaultCluster"},
                   {"brokerId", "0"}},
                  R"({"topicConfigSerializeWrapper":{"dataVersion":{"stateVersion":99}}})"});
  const BrokerProcess a{broker_toml("a", list_of(names))};
  EXPECT_TRUE(becomes(log_of(a), HasSubstr("is at 127.0.0.1:1")));

  newer.reset();
  EXPECT_TRUE(becomes(route_on(names), has_master(a)));
}

TEST_F(Cluster, MoreTopicsThanOneRequestHoldsAreAllRegistered) {
  std::string topics;
  for (int i = 10'000; i < 15'100; ++i) topics += fmt::format("\n[topics.t{}]", i);
  const BrokerProcess a{broker_toml("a", list_of(names), topics)};
  for (const char* topic : {"t10000", "t15099"}) {
    EXPECT_TRUE(becomes(route_on(names, topic), has_master(a)));
  }
}

TEST_F(Cluster, TheVeryFirstAssignmentCoversEveryBroker) {
  const BrokerProcess a{broker_toml("a", list_of(names))};
  const BrokerProcess b{broker_toml("b", list_of(names))};
  EXPECT_TRUE(becomes(route_on(names), AllOf(has_master(a), has_master(b))));
  EXPECT_THAT(ask_for_queues(a), AllOf(HasSubstr(R"("brokerName":"a","queueId":1)"),
                                       HasSubstr(R"("brokerName":"b","queueId":1)")));

  const BrokerProcess c{broker_toml("c", list_of(names))};
  EXPECT_TRUE(becomes([&] { return ask_for_queues(a); }, HasSubstr(R"("brokerName":"c")")));
}

TEST_F(Cluster, WithNoNameServerToAskAMemberKeepsItsQueues) {
  names.kill();
  EXPECT_EQ(ask_for_queues(BrokerProcess{broker_toml("a", list_of(names))}), "{}");
}

TEST_F(Cluster, ARouteWithTooManyQueuesIsNotUsed) {
  RemotingClient others{names.address("nameserver")};
  for (const std::string name : {"p", "q", "r", "s", "t"}) {
    others.call_ok({RequestCode::register_broker,
                    {{"brokerName", name},
                     {"clusterName", "c"},
                     {"brokerId", "0"},
                     {"brokerAddr", name + ":1"}},
                    R"({"topicConfigSerializeWrapper":{"topicConfigTable":)"
                    R"({"orders":{"readQueueNums":65535,"writeQueueNums":1,"perm":6}}}})"});
  }
  const BrokerProcess a{broker_toml("a", list_of(names))};
  EXPECT_EQ(ask_for_queues(a), "{}");
  EXPECT_TRUE(becomes(log_of(a), HasSubstr("the limit is 262144")));
}

TEST_F(Cluster, ANodeWithNoStorageNeedsNoPortOfItsOwn) {
  BrokerProcess node{
      fmt::format("[broker]\nnameservers = [{}]\n[transport.remoting]", list_of(names))};
  EXPECT_THROW(node.address("remoting"), std::runtime_error);
  EXPECT_EQ(node.terminate(), 0);
}

TEST_F(Cluster, TheOptionTakesSeveralNameServers) {
  const BrokerProcess other_names{name_server_toml()};
  const TempDir folder;
  write_file(folder.path() / "keel.toml", broker_toml("a", ""));
  const std::string both = names.address("nameserver") + ";" + other_names.address("nameserver");
  const KeelProcess a{{"serve", "-c", "keel.toml", "-n", both + ";"}, folder.path()};
  for (const auto& route : {route_on(names), route_on(other_names)}) {
    EXPECT_TRUE(becomes(route, HasSubstr(R"("brokerName":"a")")));
  }
}

TEST(NameServerSetting, TheOptionComesBeforeTheFileAndTheFileBeforeTheEnvironment) {
  const TempDir folder;
  // An address with no port is refused, and the error tells which one was read.
  const auto errors = [&](std::vector<std::string> options) {
    options.insert(options.begin(), {"config", "check"});
    return run_keel(options, folder.path(), {"NAMESRV_ADDR=inherited"}).errors;
  };
  EXPECT_THAT(errors({}), HasSubstr(R"(NAMESRV_ADDR: the name server "inherited")"));
  EXPECT_EQ(errors({"--set", "broker.nameservers=[]"}), "");
  EXPECT_THAT(errors({"--set", "broker.nameservers=['set']"}), HasSubstr(R"("set")"));
  EXPECT_THAT(errors({"-n", "typed", "--set", "broker.nameservers=['set']"}),
              HasSubstr(R"(-n: the name server "typed")"));
}

TEST_F(Cluster, NameServersNeedATransportThatCallsThem) {
  const std::string toml = fmt::format(R"(
    [broker]
    nameservers = [{}]
    [storage.memory]
    [replication.standalone]
    [transport.grpc]
    listen = '127.0.0.1:0')",
                                       list_of(names));
  EXPECT_THAT([&] { BrokerProcess{toml}.terminate(); },
              testing::ThrowsMessage<std::exception>(HasSubstr("Add [transport.remoting]")));
}

TEST_F(Cluster, KeelSendKeepsALiteTopicInOneQueueOfOneBroker) {
  const std::string chats = "[topics.chats]\nmessage_type = 'lite'";
  const BrokerProcess a{broker_toml("a", list_of(names), chats)};
  const BrokerProcess b{broker_toml("b", list_of(names), chats)};
  ASSERT_TRUE(becomes(route_on(names, "chats"), AllOf(has_master(a), has_master(b))));
  const auto keel = [&](std::vector<std::string> arguments, std::string_view input = {}) {
    return run_keel(std::move(arguments), "/", {"NAMESRV_ADDR=" + names.address("nameserver")},
                    input)
        .output;
  };
  for (int run = 0; run < 6; ++run)
    keel({"send", "chats", "--property", "__LITE_TOPIC=a"}, "1\n2\n");
  EXPECT_THAT(keel({"topic", "describe", "chats", "--json"}),
              testing::ContainsRegex(R"("end": ?12)"));
}

}  // namespace
}  // namespace keel::test
