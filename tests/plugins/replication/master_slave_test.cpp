#include <fmt/core.h>

#include <csignal>

#include <fstream>
#include "replica_process.hpp"
#include "support/files.hpp"

namespace keel::test {
namespace {

using remoting::RequestCode;
using testing::HasSubstr;

std::string master_table(std::string_view more = {}) {
  return fmt::format("[replication.master_slave]\nlisten = '{}'\n{}", own_address(20912), more);
}

std::string slave_table(int id = 1) {
  return fmt::format("[replication.master_slave]\nid = {}\nmaster = '{}'", id, own_address(20912));
}

TEST(SyncReplication, ASlaveServesWhatWasAcknowledgedWhenItsMasterHasDied) {
  for (const char* flush : {"flush = 'async'", "flush = 'sync'"}) {
    ReplicaProcess master{master_table(), flush};
    ReplicaProcess slave{slave_table(), flush};
    master.deliver("a");
    master.call(requests::commit("g", "orders", 0, 1));
    master.deliver("b");
    master.kill();

    EXPECT_TRUE(slave.comes_to_hold({"a", "b"}));
    EXPECT_EQ(slave.call(requests::query_offset("g", "orders", 0)).number("offset"), 1);
    const Request by_key{RequestCode::find_by_key,
                         {{"topic", "orders"},
                          {"key", "k"},
                          {"maxNum", "8"},
                          {"beginTimestamp", "0"},
                          {"endTimestamp", "9000000000000"}}};
    EXPECT_EQ(slave.call(by_key).bodies().size(), 2);
    EXPECT_EQ(slave.send("c"), ResponseCode::unavailable);
  }
}

TEST(SyncReplication, OnlyAReplicaThatKnowsTheSecretIsServed) {
  const auto with_secret = [](const char* secret) {
    return fmt::format("\n[broker]\nsecret = '{}'", secret);
  };
  ReplicaProcess master{master_table() + with_secret("shared")};
  for (const std::string& more : {std::string{}, with_secret("other")}) {
    ReplicaProcess stranger{slave_table() + more};
    EXPECT_TRUE(eventually([&] { return stranger.has_logged("do not share a secret"); }));
    EXPECT_EQ(stranger.bodies(), std::nullopt);
  }
  ReplicaProcess slave{slave_table() + with_secret("shared")};
  master.deliver("a");
  EXPECT_TRUE(slave.comes_to_hold({"a"}));
}

TEST(SyncReplication, WithTooFewReplicasSendsAreNotAppendedAndOffsetsStillAre) {
  ReplicaProcess master{master_table()};
  const Frame refusal = master.call(requests::send("orders", 0, "refused"));
  EXPECT_EQ(refusal.response_code(), ResponseCode::unavailable);
  EXPECT_THAT(refusal.remark, HasSubstr("fewer than 2 replicas"));
  EXPECT_EQ(master.call(requests::commit("g", "orders", 0, 7)).code, 0);
  EXPECT_EQ(master.call(requests::query_offset("g", "orders", 0)).number("offset"), 7);

  const ReplicaProcess slave{slave_table()};
  master.deliver("taken");
  EXPECT_EQ(master.bodies(), Bodies{"taken"});
}

TEST(SyncReplication, ASendThatAFrozenSlaveLacksIsNeitherAcknowledgedNorDelivered) {
  ReplicaProcess master{master_table()};
  ReplicaProcess slave{slave_table()};
  master.deliver("a");
  slave.freeze();
  EXPECT_EQ(master.send("late"), ResponseCode::replica_timeout);
  EXPECT_EQ(master.send("refused"), ResponseCode::unavailable);
  EXPECT_EQ(master.bodies(), Bodies{"a"});

  slave.thaw();
  master.deliver("b");
  EXPECT_TRUE(slave.comes_to_hold({"a", "late", "b"}));
}

TEST(SyncReplication, AChangeThatAFrozenSlaveLacksIsUnconfirmedAndLocksAreStillRenewed) {
  const auto lock = [](std::string_view group) {
    return Request{
        RequestCode::lock_queues,
        {},
        fmt::format(R"({{"consumerGroup": "{}", "clientId": "c", "mqSet": )"
                    R"([{{"topic": "orders", "brokerName": "broker-a", "queueId": 0}}]}})",
                    group)};
  };
  ReplicaProcess master{master_table()};
  ReplicaProcess slave{slave_table()};
  master.deliver("a");
  EXPECT_THAT(master.call(lock("running")).body, HasSubstr("orders"));
  slave.freeze();
  EXPECT_EQ(master.call(requests::create_topic("late", 1)).response_code(),
            ResponseCode::replica_timeout);
  EXPECT_EQ(master.call(requests::create_topic("refused", 1)).response_code(),
            ResponseCode::unavailable);
  EXPECT_EQ(master.call({RequestCode::topic_config, {{"topic", "refused"}}}).response_code(),
            ResponseCode::no_such_topic);
  EXPECT_THAT(master.call(lock("running")).body, HasSubstr("orders"));
  EXPECT_EQ(master.call(lock("starting")).response_code(), ResponseCode::unavailable);
  slave.thaw();
}

TEST(SyncReplication, GoesOnWithoutOneOfTwoSlaves) {
  ReplicaProcess master{master_table()};
  ReplicaProcess one{slave_table(1)};
  ReplicaProcess two{slave_table(2)};
  ASSERT_TRUE(master.has_logged("in sync are: 0, 1, 2"));
  two.kill();
  master.deliver("a");
  two.start();
  EXPECT_TRUE(two.comes_to_hold({"a"}));
}

TEST(SyncReplication, EachReplicaServesItsCommitsAloneAfterARestart) {
  ReplicaProcess master{master_table()};
  ReplicaProcess slave{slave_table()};
  master.deliver("a");
  EXPECT_EQ(master.terminate(), 0);
  EXPECT_EQ(slave.terminate(), 0);
  for (ReplicaProcess* replica : {&slave, &master}) {
    replica->start();
    EXPECT_EQ(replica->bodies(), Bodies{"a"});
    replica->kill();
  }
}

TEST(SyncReplication, AMasterTakesItsLostTailBackFromASlaveThatWasInSync) {
  ReplicaProcess master{master_table()};
  ReplicaProcess stale{slave_table(1)};
  ReplicaProcess current{slave_table(2)};
  ASSERT_TRUE(master.has_logged("in sync are: 0, 1, 2"));
  master.deliver("a");
  stale.kill();
  master.deliver("b");
  const std::uintmax_t synced = master.log_bytes();
  master.deliver("c");
  current.kill();
  master.cut_power(synced);

  stale.start();
  master.start();
  master.kill();  // Its doubt must outlast a second restart.
  master.start();
  EXPECT_EQ(master.bodies(), std::nullopt);
  current.start();
  master.deliver("d");
  for (ReplicaProcess* replica : {&master, &stale, &current}) {
    EXPECT_TRUE(replica->comes_to_hold({"a", "b", "c", "d"}));
  }
}

TEST(AsyncReplication, ASlaveDropsWhatItsMasterLostInAPowerCut) {
  ReplicaProcess master{master_table("mode = 'async'")};
  master.deliver("a");
  const std::uintmax_t synced = master.log_bytes();
  master.deliver("lost");
  ReplicaProcess slave{slave_table()};
  ASSERT_TRUE(slave.comes_to_hold({"a", "lost"}));
  slave.kill();

  master.cut_power(synced);
  master.start();
  master.deliver("a longer one, in its place");
  slave.start();
  EXPECT_TRUE(slave.comes_to_hold({"a", "a longer one, in its place"}));
}

TEST(AsyncReplication, ASlaveKeepsItsDataFromAWipedMaster) {
  ReplicaProcess master{master_table("mode = 'async'")};
  ReplicaProcess slave{slave_table()};
  master.deliver("a");
  ASSERT_TRUE(slave.comes_to_hold({"a"}));
  master.wipe();
  master.start();
  master.deliver("new");
  EXPECT_TRUE(slave.has_logged("another origin"));
  EXPECT_TRUE(master.has_logged("another origin"));
  EXPECT_EQ(slave.bodies(), Bodies{"a"});
}

TEST(AsyncReplication, AnEmptyOrOutrunSlaveStartsAtTheMastersOldestSegment) {
  ReplicaProcess master{master_table("mode = 'async'"), "retention_size = '1MiB'"};
  ReplicaProcess outrun{slave_table(1)};
  master.deliver("expires");
  master.call(requests::commit("g", "orders", 0, 1));
  ASSERT_TRUE(outrun.comes_to_hold({"expires"}));
  outrun.kill();
  const Request first = requests::pull("readers", "orders", 0, 0);
  for (int i = 0; i < 40; ++i) master.deliver(std::string(100'000, 'x'));
  ASSERT_TRUE(eventually([&] { return master.call(first).number("minOffset") > 25; }));

  outrun.start();
  ReplicaProcess empty{slave_table(2)};
  for (ReplicaProcess* slave : {&outrun, &empty}) {
    EXPECT_TRUE(eventually([&] { return slave->call(first).fields["maxOffset"] == "41"; }));
    EXPECT_GT(slave->call(first).number("minOffset"), 25);
    EXPECT_EQ(slave->call(requests::query_offset("g", "orders", 0)).number("offset"), 1);
  }
}

TEST(MasterAndSlave, DamageOnEitherDoesNotSpread) {
  const auto spoil = [](const ReplicaProcess& replica, std::string_view body) {
    const auto segment = replica.store() / "log/00000000000000000000.log";
    std::fstream file{segment, std::ios::in | std::ios::out | std::ios::binary};
    file.seekp(static_cast<std::streamoff>(read_file(segment).find(body))).put('!');
  };
  ReplicaProcess master{master_table()};
  ReplicaProcess slave{slave_table(1)};
  master.deliver("first");
  master.deliver("second");
  spoil(slave, "first");
  EXPECT_EQ(slave.bodies(), std::nullopt);
  EXPECT_TRUE(slave.has_logged("damaged at position"));
  EXPECT_EQ(master.bodies(), (Bodies{"first", "second"}));
  slave.wipe();
  slave.start();
  EXPECT_TRUE(slave.comes_to_hold({"first", "second"}));

  spoil(master, "second");
  ReplicaProcess newcomer{slave_table(2)};
  EXPECT_TRUE(master.has_logged("damaged at position"));
  EXPECT_EQ(newcomer.bodies(), std::nullopt);
  EXPECT_EQ(read_file(newcomer.store() / "log/00000000000000000000.log").find("!econd"),
            std::string::npos);
  master.deliver("third");
  EXPECT_TRUE(slave.comes_to_hold({"first", "second", "third"}));
}

TEST(MasterAndSlave, AnEmptySlaveServesNothing) {
  ReplicaProcess slave{slave_table()};
  EXPECT_EQ(slave.call(requests::query_offset("g", "orders", 0)).response_code(),
            ResponseCode::unavailable);
}

TEST(MasterAndSlave, AStandaloneStoreBecomesAMasterAndThenTheyChangePlaces) {
  ReplicaProcess one{"[replication.standalone]"};
  one.deliver("a");
  one.replication = master_table();
  one.start();
  ReplicaProcess other{slave_table()};
  one.deliver("b");

  one.kill();
  std::swap(one.replication, other.replication);
  other.start();
  one.start();
  other.deliver("c");
  EXPECT_TRUE(one.comes_to_hold({"a", "b", "c"}));
}

TEST(MasterAndSlave, AHalfFilledSlaveServesNothingAfterARestartAndThenGoesOn) {
  ReplicaProcess master{"[replication.standalone]"};
  const Bodies bodies(8, std::string(900'000, 'x'));
  for (const std::string& body : bodies) master.deliver(body);
  master.replication = master_table("mode = 'async'");
  master.kill();

  // Its files may not grow past a part of the master's log.
  ReplicaProcess slave{slave_table()};
  slave.limit_file_size(3 << 20);
  master.start();
  ASSERT_TRUE(slave.has_logged("File too large"));
  master.kill();
  slave.start();
  EXPECT_EQ(slave.bodies(), std::nullopt);
  master.start();
  EXPECT_TRUE(slave.comes_to_hold(bodies));
}

TEST(MasterAndSlave, AnotherBrokersSlaveAndARepeatedIdAreToldWhy) {
  ReplicaProcess master{master_table()};
  const ReplicaProcess slave{slave_table()};
  master.deliver("a");
  EXPECT_TRUE(ReplicaProcess{slave_table()}.has_logged("Give each its own id"));
  EXPECT_TRUE(
      ReplicaProcess{slave_table(2) + "\n[broker]\nname = 'b'"}.has_logged("is not a replica of"));
}

TEST(MasterAndSlave, AClientOnTheReplicasPortIsHungUpOn) {
  ReplicaProcess master{master_table("mode = 'async'")};
  RemotingClient client{own_address(20912)};
  client.start(requests::send("orders", 0, "x"));
  client.await_close();
  EXPECT_EQ(master.send("a"), ResponseCode::success);
}

TEST(ReplicationSettings, MistakesNameTheirFix) {
  for (const auto& mistake : std::map<std::string, std::string>{
           {"[replication.master_slave]\nid = 1", "Set master to"},
           {"[replication.master_slave]\nmaster = '127.0.0.1:1'", "an id of 1 or more"},
           {"[replication.failover]", "id is missing"},
           {"[replication.failover]\nid = 1\netcd = []", "etcd is empty"},
           {"[replication.failover]\nid = 1\netcd = ['127.0.0.1']", "Write host:port"},
       }) {
    EXPECT_THAT([&] { ReplicaProcess{mistake.first}; },
                testing::ThrowsMessage<std::runtime_error>(HasSubstr(mistake.second)));
  }
}

}  // namespace
}  // namespace keel::test
