// What name servers and masters keep of each other while one of them is away.
#include "operations/fixture.hpp"
#include "replica_process.hpp"

namespace keel::test {
namespace {

struct Registrations : testing::Test {
  void start_name_server() {
    name_server.emplace(fmt::format("[transport.remoting]\nnameserver_listen = '{}'", address));
  }

  void SetUp() override { start_name_server(); }

  std::string registered(std::string_view replication, std::string_view name = "broker-a") const {
    return fmt::format("[replication.{}\n[broker]\nname = '{}'\nnameservers = ['{}']", replication,
                       name, address);
  }

  std::string master_on(int port) const {
    return registered(
        fmt::format("master_slave]\nmode = 'async'\nlisten = '{}'", own_address(port)));
  }

  std::string route() const {
    return RemotingClient{address}.call({RequestCode::route, {{"topic", "orders"}}}).body;
  }

  testing::AssertionResult lists(ReplicaProcess& replica) const {
    return becomes([&] { return route(); }, HasSubstr(replica.address("remoting")));
  }

  std::string slave_of(int port, int id = 1) const {
    return registered(fmt::format("master_slave]\nid = {}\nmaster = '{}'", id, own_address(port)));
  }

  /// In the end, `keel cluster status` and `keel doctor` both say this and exit with 1.
  testing::AssertionResult reports(const std::string& text) const {
    const auto status = [&] { return shell.run({"cluster", "status"}).errors; };
    if (auto said = becomes(status, HasSubstr(text)); !said) return said;
    if (auto exited = shell.exits(1, {"cluster", "status"}, text); !exited) return exited;
    const Finished doctor = shell.run({"doctor", "--watch", "1ms", "--json"});
    return testing::AssertionResult(doctor.exit_code == 1 &&
                                    doctor.output.find(text) != std::string::npos)
           << doctor.output << doctor.errors;
  }

  /// Leaves the old master stopped, and the promoted one running.
  void promote(ReplicaProcess& old, ReplicaProcess& promoted) const {
    old.deliver("before");
    ASSERT_TRUE(promoted.comes_to_hold({"before"}));
    old.kill();
    promoted.replication = master_on(20913);
    promoted.start();
    promoted.deliver("after");
  }

  const std::string address = own_address(29876);
  std::optional<BrokerProcess> name_server;
  const Shell shell{address};
};

TEST_F(Registrations, AnOldMasterNeverTakesTheRoutesBackFromThePromotedSlave) {
  ReplicaProcess old{master_on(20912)};
  ReplicaProcess promoted{slave_of(20912)};
  promote(old, promoted);

  const auto expect_old_to_stay_out = [&] {
    old.start();
    const Frame refusal = old.call(requests::send("orders", 0, "stranded"));
    EXPECT_EQ(refusal.response_code(), ResponseCode::unavailable);
    EXPECT_THAT(refusal.remark, HasSubstr("was promoted to master"));
    EXPECT_THAT(route(), Not(HasSubstr(old.address("remoting"))));
  };
  for (int restart = 0; restart < 3; ++restart) expect_old_to_stay_out();
  promoted.kill();
  expect_old_to_stay_out();
  promoted.start();
  EXPECT_TRUE(lists(promoted));

  promoted.kill();
  ASSERT_TRUE(becomes([&] { return route(); }, ""));
  ASSERT_TRUE(reports("refused master"));
  shell.keel({"cluster", "forget", "broker-a"});
  old.start();
  EXPECT_TRUE(lists(old));
}

TEST_F(Registrations, AnOldMasterStaysOutAfterTheNameServersHaveForgottenThePromotion) {
  ReplicaProcess old{master_on(20912)};
  ReplicaProcess promoted{slave_of(20912)};
  promote(old, promoted);
  old.start();
  ASSERT_TRUE(old.has_logged("was promoted to master"));
  old.terminate();
  promoted.kill();
  start_name_server();

  old.start();
  EXPECT_EQ(old.send("stranded"), ResponseCode::unavailable);
  EXPECT_TRUE(reports("was promoted to master"));
  EXPECT_EQ(route(), "");

  // It has acknowledged nothing since, so it can become a slave with the store that it has.
  promoted.start();
  old.replication = slave_of(20913);
  old.start();
  ASSERT_TRUE(old.comes_to_hold({"before", "after"}));
  promoted.kill();
  old.replication = master_on(20912);
  old.start();
  old.deliver("promoted in its turn");
}

TEST_F(Registrations, WhatAnOldMasterTookUnawaresIsCountedKeptAndRecovered) {
  ReplicaProcess old{master_on(20912)};
  ReplicaProcess promoted{slave_of(20912)};
  old.call(requests::commit("billing", "orders", 0, 0));
  promote(old, promoted);
  promoted.kill();
  start_name_server();
  old.start();
  old.deliver("stranded 1");
  old.deliver("stranded 2");

  promoted.start();
  const std::string count = "2 messages are stranded";
  EXPECT_TRUE(old.has_logged(count));
  EXPECT_TRUE(reports(count));
  EXPECT_EQ(old.send("refused"), ResponseCode::unavailable);

  old.replication = slave_of(20913);
  old.start();
  EXPECT_TRUE(old.has_logged(count));
  EXPECT_TRUE(reports(count));
  EXPECT_EQ(old.bodies(), (Bodies{"before", "stranded 1", "stranded 2"}));

  old.replication = registered("standalone]", "broker-a-old");
  old.start();
  ASSERT_TRUE(lists(old));
  KeelProcess drain = shell.start({"cluster", "drain", "broker-a-old", "--quiet-time", "1ms"});
  EXPECT_THAT(drain.read_line(), HasSubstr("is draining"));
  EXPECT_THAT(shell.keel({"consume", "orders", "--group", "billing", "--until-end"}),
              testing::AllOf(HasSubstr("stranded 1"), HasSubstr("stranded 2"), HasSubstr("after")));
  EXPECT_EQ(drain.wait(), 0);
  old.kill();
  EXPECT_TRUE(
      becomes([&] { return shell.run({"cluster", "forget", "broker-a-old"}).exit_code; }, 0));
}

struct SyncPromotion : Registrations, testing::WithParamInterface<int> {
  std::string sync_master_on(int port) const {
    return registered(fmt::format("master_slave]\nlisten = '{}'", own_address(port)));
  }
};

TEST_P(SyncPromotion, OfASlaveThatWasBehindDropsNothingUnasked) {
  ReplicaProcess old{sync_master_on(20912)};
  ReplicaProcess behind{slave_of(20912, 1)};
  ReplicaProcess level{slave_of(20912, 2)};
  ASSERT_TRUE(old.has_logged("in sync are: 0, 1, 2"));
  old.deliver("before");
  behind.kill();
  old.deliver("one");
  old.deliver("two");
  GetParam() == SIGKILL ? old.kill() : void(old.terminate());
  level.kill();

  behind.replication = sync_master_on(20913);
  behind.start();
  old.replication = slave_of(20913, 1);
  level.replication = slave_of(20913, 2);
  for (ReplicaProcess* replica : {&level, &old}) {
    replica->start();
    ASSERT_TRUE(replica->has_logged("2 messages are stranded"));
  }
  EXPECT_TRUE(reports("may have been acknowledged"));

  const auto drop = [&](std::uintmax_t end) {
    level.replication = fmt::format("{}\ndrop_stranded = {}", slave_of(20913, 2), end);
    level.start();
  };
  const std::uintmax_t end = level.log_bytes();
  drop(end - 1);
  ASSERT_TRUE(level.has_logged(fmt::format("broker.drop_stranded={}`", end)));
  drop(end);
  behind.deliver("after");
  EXPECT_TRUE(level.comes_to_hold({"before", "after"}));

  old.replication = registered("standalone]", "broker-a-old");
  old.start();
  EXPECT_TRUE(old.comes_to_hold({"before", "one", "two"}));
}

INSTANTIATE_TEST_SUITE_P(AfterSignal, SyncPromotion, testing::Values(SIGKILL, SIGTERM));

TEST_F(Registrations, OfTwoPromotedSlavesTheRefusedOneCountsWhatIsStranded) {
  ReplicaProcess old{master_on(20912)};
  ReplicaProcess first{slave_of(20912, 1)};
  ReplicaProcess second{slave_of(20912, 2)};
  old.deliver("shared");
  ASSERT_TRUE(first.comes_to_hold({"shared"}));
  ASSERT_TRUE(second.comes_to_hold({"shared"}));
  old.kill();
  first.replication = master_on(20913);
  first.start();
  first.deliver("one");
  first.deliver("two");
  first.terminate();
  second.replication = master_on(20914);
  second.start();
  second.deliver("after");

  const std::string count = "2 messages are stranded";
  first.start();
  EXPECT_TRUE(reports(count));
  first.replication = slave_of(20914);
  first.start();
  EXPECT_TRUE(first.has_logged(count));
  EXPECT_TRUE(reports(count));
  EXPECT_EQ(first.bodies(), (Bodies{"shared", "one", "two"}));
}

TEST_F(Registrations, ANameServerThatKnowsNothingFailsNoSend) {
  ReplicaProcess broker{registered("standalone]")};
  ASSERT_TRUE(lists(broker));
  const BrokerProcess empty{"transport.remoting.nameserver_listen = '127.0.0.1:0'"};
  const std::string both = empty.address("nameserver") + ";" + address;
  const BrokerProcess proxy{
      fmt::format("broker.nameservers = ['{}', '{}']\ntransport.remoting.proxy_listen = "
                  "'127.0.0.1:0'",
                  empty.address("nameserver"), address)};
  EXPECT_EQ(Shell{both}.run({"send", "orders"}, "direct").exit_code, 0);
  EXPECT_TRUE(Shell{both}.exits(0, {"cluster", "status"}, ""));
  EXPECT_TRUE(Shell{both}.exits(1, {"consume", "absent", "--until-end"}, "does not exist"));
  auto producer = must(client::Producer::create({.connection = {.nameservers = both}}));
  EXPECT_TRUE(producer.send({.topic = "orders", .body = "library"}).ok());
  EXPECT_EQ(RemotingClient{proxy.address("proxy")}.call(requests::send("orders", 0, "proxy")).code,
            0);

  start_name_server();
  EXPECT_EQ(shell.run({"send", "orders"}, "restarted").exit_code, 0);
  EXPECT_EQ(broker.bodies(), (Bodies{"direct", "library", "proxy", "restarted"}));
}

TEST_F(Registrations, StatusSendsTheOperatorToTheLogOfAReplicaWithAWrongSecret) {
  name_server.emplace(
      fmt::format("broker.secret = 'right'\ntransport.remoting.nameserver_listen = '{}'", address));
  ReplicaProcess master{master_on(20912) + "\nsecret = 'right'"};
  ReplicaProcess slave{slave_of(20912) + "\nsecret = 'right'"};
  ASSERT_TRUE(becomes([&] { return shell.run({"cluster", "status"}).output; }, HasSubstr("true")));
  slave.replication = slave_of(20912) + "\nsecret = 'wrong'";
  slave.start();
  EXPECT_TRUE(reports("If it runs, its log says why"));
  EXPECT_TRUE(slave.has_logged("do not share a secret"));
}

TEST_F(Registrations, ForgettingABrokerGroupWhoseSlavesRunForgetsOnlyItsLastMaster) {
  ReplicaProcess master{master_on(20912)};
  ReplicaProcess slave{slave_of(20912)};
  master.deliver("kept");
  ASSERT_TRUE(lists(slave));
  EXPECT_TRUE(shell.exits(1, {"cluster", "forget", "broker-a"}, "is running"));
  const std::string gone = master.address("remoting");
  master.kill();
  ASSERT_TRUE(becomes([&] { return route(); }, Not(HasSubstr(gone))));

  // Another master would refuse to forget a broker group that is in the routes.
  ReplicaProcess other{registered("standalone]", "broker-b")};
  ASSERT_TRUE(lists(other));
  EXPECT_TRUE(shell.exits(0, {"cluster", "forget", "broker-a"}, ""));
  EXPECT_TRUE(shell.exits(1, {"cluster", "forget", "broker-a"}, "remembers no broker group"));
  EXPECT_TRUE(lists(slave));
}

TEST_F(Registrations, StatusAndDoctorNameARefusedMasterUntilItStops) {
  const ReplicaProcess first{registered("standalone]")};
  ReplicaProcess second{registered("standalone]")};
  EXPECT_TRUE(reports("broker broker-a at " + second.address("remoting")));
  EXPECT_TRUE(reports("give it another name"));
  second.kill();
  EXPECT_TRUE(becomes([&] { return shell.run({"cluster", "status"}).exit_code; }, 0));
}

TEST_F(Registrations, OfTwoMastersWithOneNameTheSecondSaysWhyItDoesNotServe) {
  ReplicaProcess first{registered("standalone]")};
  ReplicaProcess second{registered("standalone]")};
  second.start();
  second.start();
  EXPECT_THAT(second.call(requests::send("orders", 0, "stranded")).remark,
              HasSubstr("is at " + first.address("remoting")));
  EXPECT_TRUE(lists(first));

  ASSERT_TRUE(second.has_logged("until it is restarted"));
  first.start();
  EXPECT_TRUE(lists(first));
  first.deliver("served");
}

TEST_F(Registrations, TheReplacementOfAFrozenMasterServesOnceThatHasLeftTheRoutes) {
  ReplicaProcess frozen{registered("standalone]")};
  frozen.freeze();
  ReplicaProcess replacement{registered("standalone]")};
  EXPECT_TRUE(lists(replacement));
  replacement.deliver("served");
}

TEST_F(Registrations, AStoppedBrokerGroupIsMissedUntilItIsForgotten) {
  ReplicaProcess stays{"[transport.http]\nlisten = '127.0.0.1:0'\n" + registered("standalone]")};
  ReplicaProcess goes{registered("standalone]", "broker-b")};
  const auto metrics = [&] { return fetch("http://" + stays.address("http") + "/metrics").text; };
  ASSERT_TRUE(becomes(metrics, HasSubstr("broker_group=\"broker-b\"")));
  goes.kill();
  ASSERT_TRUE(becomes(metrics, testing::ContainsRegex("keel_broker_group_up[{][^}]*[}] 0")));
  stays.start();

  EXPECT_TRUE(shell.exits(1, {"cluster", "status"}, "broker broker-b: missing broker group"));
  EXPECT_THAT(shell.run({"doctor", "--watch", "1ms"}).output, HasSubstr("missing broker group"));
  shell.keel({"cluster", "forget", "broker-b"});
  EXPECT_TRUE(shell.exits(0, {"cluster", "status"}, ""));
}

TEST_F(Registrations, ANameServerWithNoStorageGetsItsOrderSettingsBackWithTheRoutes) {
  ReplicaProcess broker{registered("standalone]")};
  const auto change_then_restart = [&](RequestCode code) {
    const std::uintmax_t before = broker.log_bytes();
    RemotingClient{address}.call_ok(
        {code, {{"namespace", "ORDER_TOPIC_CONFIG"}, {"key", "orders"}, {"value", "broker-a:1"}}});
    EXPECT_TRUE(eventually([&] { return broker.log_bytes() > before; }));
    broker.terminate();
    start_name_server();
    broker.start();
    std::string first_route;
    EXPECT_TRUE(eventually([&] { return !(first_route = route()).empty(); }));
    return first_route;
  };
  EXPECT_THAT(change_then_restart(RequestCode::put_kv), HasSubstr("broker-a:1"));
  EXPECT_THAT(change_then_restart(RequestCode::delete_kv), Not(HasSubstr("orderTopicConf")));
}

}  // namespace
}  // namespace keel::test
