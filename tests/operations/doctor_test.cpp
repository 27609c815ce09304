// `keel doctor`

#include <thread>

#include "operations/fixture.hpp"

namespace keel::test {
namespace {

/// Each finding on one line.
std::vector<std::string> diagnose(const BrokerProcess& name_server, const char* watch = "1ms") {
  const Finished doctor =
      Shell{name_server.address("nameserver")}.run({"doctor", "--watch", watch, "--json"});
  std::vector<std::string> lines;
  for (const json& finding : json::parse(doctor.output)) {
    lines.push_back(fmt::format("{}: {}: {}", finding.value("problem", ""),
                                finding.value("subject", ""), finding.value("evidence", "")));
    EXPECT_NE(finding["fix"], "");
  }
  EXPECT_EQ(doctor.exit_code, lines.empty() ? 0 : 1);
  return lines;
}

auto finds(const char* pattern) { return ElementsAre(::testing::ContainsRegex(pattern)); }

struct Doctor : ::testing::Test {
  void join(const Request& beat) { members.emplace_back(broker.address("remoting")).call_ok(beat); }

  /// Another broker that registers with this one's name server.
  std::string neighbour(std::string_view settings, std::string_view more = {}) const {
    return node_toml(fmt::format("name = 'broker-b'\nnameservers = ['{}']\n{}",
                                 broker.address("nameserver"), settings),
                     more);
  }

  void await_replicas(std::size_t count) const {
    ASSERT_TRUE(becomes(
        [&] { return json::parse(shell.run({"cluster", "status", "--json"}).output).size(); },
        count));
  }

  BrokerProcess broker{node_toml()};
  RemotingClient client{broker.address("remoting")};
  const Shell shell{broker.address("nameserver")};
  std::deque<RemotingClient> members;
};

TEST_F(Doctor, ABusyHealthyClusterHasNoFindings) {
  const BrokerProcess second{neighbour("")};
  await_replicas(2);
  shell.keel({"group", "set", "billing", "--allocator", "average"});
  const auto member = [&] {
    return must(
        client::PushConsumer::start({.connection = {broker.address("nameserver")},
                                     .group = "billing",
                                     .subscriptions = {{"orders", {}}},
                                     .flow = {.commit_interval = std::chrono::milliseconds{100}}},
                                    [](auto /*messages*/) { return client::Outcome::done; }));
  };
  const std::array pair{member(), member()};
  const std::jthread sender{[&](const std::stop_token& stop) {
    while (!stop.stop_requested()) client.send("orders", 0, "paid");
  }};
  EXPECT_THAT(diagnose(broker, "3s"), ElementsAre());
}

TEST_F(Doctor, NamesMembersWithDifferentSubscriptions) {
  client.create_topic("orders", 2);
  join(heartbeat("one", "billing", "orders", "paid"));
  join(heartbeat("two", "billing", "orders", "shipped"));
  EXPECT_THAT(
      diagnose(broker),
      finds(
          R"(different subscriptions: group billing: one: orders \(paid\); two: orders \(shipped\))"));
}

TEST_F(Doctor, NamesAGroupWhoseUnreadQueuesWereRemoved) {
  client.create_topic("orders", 3);
  for (const int queue : {1, 1, 1, 2}) client.send("orders", queue, "paid");
  client.commit("billing", "orders", 1, 1);
  client.commit("finished", "orders", 1, 3);
  client.commit("finished", "orders", 2, 1);
  client.create_topic("orders", 1);
  client.commit("later", "orders", 0, 0);
  EXPECT_THAT(diagnose(broker),
              finds("stranded messages: group billing on orders .* hold 3 messages"));
}

TEST_F(Doctor, NamesDuplicateClientIds) {
  join(heartbeat("twin", "billing"));
  join(heartbeat("twin", "billing"));
  EXPECT_THAT(diagnose(broker),
              finds("duplicate client id: group billing: twin is connected from 127.*, 127"));
}

TEST_F(Doctor, CountsConsumersAgainstQueuesUnlessTheyPop) {
  for (const char* id : {"one", "two", "three"}) join(heartbeat(id, "billing"));
  EXPECT_THAT(diagnose(broker),
              finds("more consumers than queues: .*3 members share the 1 queues of orders, so 2"));
  client.call_ok({RequestCode::set_request_mode,
                  {},
                  R"({"consumerGroup":"billing","topic":"orders","mode":"POP"})"});
  EXPECT_THAT(diagnose(broker), ElementsAre());
}

TEST_F(Doctor, NamesTheMessageThatAQueueIsStuckBehindUnlessItIsFilteredOut) {
  join(heartbeat("one", "billing"));
  client.send("orders", 0, "poison", "UNIQ_KEY\1POISON\2");
  client.commit("billing", "orders", 0, 0);
  client.pull("billing", "orders", 0, 0);
  EXPECT_THAT(
      diagnose(broker),
      finds("stuck queue: group billing on queue 0 of orders.*Message POISON is in flight"));
  client.call(requests::pull("billing", "orders", 0, 0).with("subscription", "other"));
  EXPECT_THAT(diagnose(broker), ElementsAre());
}

TEST_F(Doctor, NamesPoppedMessagesThatStayOutUnlessThereIsOnlyOne) {
  join(heartbeat("one", "billing"));
  client.call_ok({RequestCode::set_request_mode,
                  {},
                  R"({"consumerGroup":"billing","topic":"orders","mode":"POP"})"});
  const auto send_and_pop = [&] {
    client.send("orders", 0, "held");
    client.call_ok({RequestCode::pop,
                    {{"consumerGroup", "billing"},
                     {"topic", "orders"},
                     {"queueId", "0"},
                     {"maxMsgNums", "1"},
                     {"invisibleTime", "600000"}}});
  };
  send_and_pop();
  EXPECT_THAT(diagnose(broker), ElementsAre());
  send_and_pop();
  EXPECT_THAT(diagnose(broker), finds("stuck queue: group billing on queue 0 of orders"));
}

TEST_F(Doctor, NamesABrokerThatIsBeingDrained) {
  client.call_ok({RequestCode::update_broker_config, {}, "brokerPermission=4"});
  EXPECT_THAT(diagnose(broker), finds("sends refused: .*being drained"));
}

TEST(DoctorOfFilters, NamesOneThatFails) {
  const BrokerProcess broker{
      node_toml("", "[filter.v1]\nlibrary = '" KEEL_SAMPLE_DIRECTORY "/filter_v1.so'")};
  RemotingClient client{broker.address("remoting")};
  client.call_ok(
      requests::send("orders", 0, "not zlib", "TAGS\1paid\2colour\1red\2").with("f", "1"));
  client.call(requests::pull("billing", "orders", 0, 0)
                  .with("expressionType", "SQL92")
                  .with("subscription", "v1: x"));
  EXPECT_THAT(
      diagnose(broker),
      finds(
          "failing filter or read: group billing on orders: .*offset 0 .*the body cannot be read"));
}

TEST_F(Doctor, NamesMembersThatIgnoreABoundAllocator) {
  shell.keel({"group", "set", "billing", "--allocator", "average"});
  join(heartbeat("one", "billing"));
  EXPECT_THAT(diagnose(broker), finds("allocator ignored: group billing: .*average.*: one"));
}

TEST_F(Doctor, NamesBrokersThatDisagreeOnAnAllocator) {
  std::string toml = neighbour("");
  toml.insert(toml.find("[topics.orders]"), "virtual_nodes = 3\n");
  const BrokerProcess second{toml};
  await_replicas(2);
  shell.keel({"group", "set", "billing", "--allocator", "CONSISTENT_HASH"});
  EXPECT_THAT(
      diagnose(broker),
      finds(R"(disagree on the allocator: group billing: broker-a: .*"10".*broker-b: .*"3")"));
}

TEST_F(Doctor, NamesLagThatGrows) {
  client.send("orders", 0, "first");
  client.commit("billing", "orders", 0, 0);
  const std::jthread sender{[&](const std::stop_token& stop) {
    while (!stop.stop_requested())
      client.call_ok(requests::send_batch("orders", 0, std::vector<std::string>(10, "x")));
  }};
  EXPECT_THAT(diagnose(broker, "1s"),
              finds("growing lag: group billing on orders: .* and 0 consumed"));
}

TEST_F(Doctor, NamesWriteQueuesThatNobodyCanRead) {
  client.call_ok(requests::create_topic("orders", 2).with("writeQueueNums", "4"));
  EXPECT_THAT(
      diagnose(broker),
      finds("unreadable queues: topic orders on broker-a: .* 4 queues, and consumers can read 2"));
}

TEST_F(Doctor, NamesAnAdvertisedAddressThatCannotBeReached) {
  const BrokerProcess second{neighbour("advertise = '127.0.0.2'")};
  await_replicas(2);
  EXPECT_THAT(diagnose(broker),
              finds("unreachable address: replica 0 of broker broker-b: .*127.0.0.2:.*refused"));
}

struct DoctorOfReplicas : Doctor {
  std::string replica(const TempDir& store, std::string_view tables) const {
    return fmt::format(R"(
        transport.remoting.listen = "127.0.0.1:0"
        topics.orders.queues = 1
        [broker]
        name = "broker-b"
        nameservers = ["{}"]
        [storage.commitlog]
        path = "{}"
        {})",
                       broker.address("nameserver"), store.path().c_str(), tables);
  }

  TempDir first;
  TempDir second;
};

TEST_F(DoctorOfReplicas, NamesALowDisk) {
  const BrokerProcess full{replica(first, "reserve = '1000TiB'\n[replication.standalone]")};
  await_replicas(2);
  EXPECT_THAT(diagnose(broker),
              finds("low disk: replica 0 of broker broker-b: .* sends stop at 1048576000 MiB"));
}

TEST_F(DoctorOfReplicas, NamesAReplicaThatLagsAndAMasterThatIsAloneOrGone) {
  const auto has = [&](const char* text) {
    return becomes([&] { return diagnose(broker); }, ::testing::Contains(HasSubstr(text)));
  };
  BrokerProcess master{replica(first, "[replication.master_slave]\nlisten = '127.0.0.1:0'")};
  await_replicas(2);
  EXPECT_TRUE(has("sends refused: replica 0 of broker broker-b: fewer than 2 replicas"));

  const auto slave_of = [&](const std::string& address) {
    return replica(second,
                   fmt::format("[replication.master_slave]\nid = 1\nmaster = '{}'", address));
  };
  std::optional<BrokerProcess> slave{slave_of(master.address("replication"))};
  await_replicas(3);
  slave->terminate();
  slave.emplace(slave_of(fmt::format("127.0.0.2:{}", master.port("replication"))));
  RemotingClient{master.address("remoting")}.commit("billing", "orders", 0, 0);
  EXPECT_TRUE(has("lagging replica: replica 1 of broker broker-b"));
  master.kill();
  EXPECT_TRUE(has("no master: broker broker-b"));
}

TEST_F(Doctor, NamesALiteGroupWhoseParentIsGone) {
  shell.keel({"topic", "create", "chats", "--message-type", "lite"});
  shell.keel({"group", "set", "billing", "--lite-parent", "chats"});
  EXPECT_THAT(diagnose(broker), ElementsAre());
  shell.keel({"topic", "delete", "chats"});
  EXPECT_THAT(diagnose(broker), finds("missing lite parent: group billing: .*chats"));
}

TEST_F(Doctor, NamesBrokersThatDisagreeOnAGroupsFilter) {
  const BrokerProcess second{neighbour("", "[filter.sql92]\n[groups.billing]\nfilter = 'a = 1'")};
  await_replicas(2);
  shell.keel({"group", "set", "billing", "--max-retries", "3"});
  EXPECT_THAT(diagnose(broker),
              finds("disagree on the filter: group billing: broker-b: a = 1; broker-a: none"));
}

}  // namespace
}  // namespace keel::test
