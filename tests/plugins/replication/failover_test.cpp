// Three replicas and a real etcd. `./dev faults` does the same with partitions, under load.

#include <fmt/core.h>

#include <csignal>
#include <deque>

#include "replica_process.hpp"

namespace keel::test {
namespace {

struct Failover : testing::Test {
  void start_etcd() {
    const std::string clients = "http://" + own_address(22379);
    const std::string peers = "http://" + own_address(22380);
    etcd.emplace(std::vector<std::string>{"--data-dir=etcd", "--listen-client-urls=" + clients,
                                          "--advertise-client-urls=" + clients,
                                          "--listen-peer-urls=" + peers,
                                          "--initial-advertise-peer-urls=" + peers,
                                          "--initial-cluster=default=" + peers,
                                          fmt::format("--enable-grpc-gateway={}", has_gateway)},
                 directory.path(), std::vector<std::string>{}, "etcd");
  }

  /// The first address in the list is dead.
  void start_all(std::string_view lease = "2s") {
    start_etcd();
    for (int id = 0; id < 3; ++id) {
      replicas.emplace_back(
          fmt::format("[replication.failover]\nid = {}\nlisten = '127.0.0.1:0'\netcd = ['{}', "
                      "'{}']\nlease = '{}'",
                      id, own_address(22378), own_address(22379), lease));
    }
  }

  /// Offers it to all but `absent` until one acknowledges it, and returns that one.
  ReplicaProcess& deliver(const std::string& body, const ReplicaProcess* absent = nullptr) {
    ReplicaProcess* leader = nullptr;
    const bool taken = eventually([&] {
      for (ReplicaProcess& replica : replicas) {
        if (&replica != absent && replica.send(body) == ResponseCode::success) leader = &replica;
      }
      return leader != nullptr;
    });
    if (!taken) throw std::runtime_error("no replica takes " + body);
    acknowledged.push_back(body);
    return *leader;
  }

  ReplicaProcess& full_set_leader() {
    ReplicaProcess& leader = deliver("first");
    EXPECT_TRUE(leader.has_logged("in sync are: 0, 1, 2"));
    return leader;
  }

  void expect_all_to_hold_what_was_acknowledged() {
    for (ReplicaProcess& replica : replicas) EXPECT_TRUE(replica.comes_to_hold(acknowledged));
  }

  bool has_gateway = true;
  TempDir directory;
  std::optional<KeelProcess> etcd;
  std::deque<ReplicaProcess> replicas;
  Bodies acknowledged;
};

TEST_F(Failover, AReturningLeaderLosesOnlyWhatItNeverCommitted) {
  start_all();
  ReplicaProcess& old = full_set_leader();
  old.call(requests::commit("g", "orders", 0, 1));
  deliver("second");
  for (ReplicaProcess& replica : replicas) {
    if (&replica != &old) replica.freeze();
  }
  EXPECT_EQ(old.send("uncommitted"), ResponseCode::replica_timeout);
  old.call(requests::commit("g", "orders", 0, 2));
  // With them dies what waited in their sockets.
  for (ReplicaProcess& replica : replicas) replica.kill();
  for (ReplicaProcess& replica : replicas) {
    if (&replica != &old) replica.start();
  }

  deliver("third", &old);
  old.start();
  expect_all_to_hold_what_was_acknowledged();
  EXPECT_EQ(old.call(requests::query_offset("g", "orders", 0)).number("offset"), 1);
}

TEST_F(Failover, ALeaderThatWakesDeposedAcknowledgesNothing) {
  start_all();
  ReplicaProcess& old = full_set_leader();
  old.freeze();
  deliver("second", &old);
  old.thaw();
  EXPECT_NE(old.send("stale"), ResponseCode::success);
  expect_all_to_hold_what_was_acknowledged();
}

TEST_F(Failover, APlannedStopDoesNotWaitForTheLease) {
  start_all("10m");
  ReplicaProcess& old = full_set_leader();
  old.call(requests::commit("g", "orders", 0, 1));
  EXPECT_EQ(old.terminate(), 0);
  ReplicaProcess& next = deliver("second", &old);
  EXPECT_EQ(next.call(requests::query_offset("g", "orders", 0)).number("offset"), 1);
}

TEST_F(Failover, AWipedLeaderComesBackAsAFollower) {
  start_all();
  ReplicaProcess& old = full_set_leader();
  old.wipe();
  old.start();
  EXPECT_NE(&deliver("second"), &old);
  expect_all_to_hold_what_was_acknowledged();
}

TEST_F(Failover, AfterAPowerCutOfAllTheLongestLogLeads) {
  start_all();
  full_set_leader();
  ASSERT_TRUE(replicas[0].comes_to_hold(acknowledged));
  const std::uintmax_t shorter = replicas[0].log_bytes();
  deliver("second");
  for (ReplicaProcess& replica : replicas) replica.kill();
  for (ReplicaProcess& replica : replicas) {
    replica.cut_power(&replica == &replicas[1] ? replica.log_bytes() : shorter);
    replica.start();
  }
  deliver("third");
  expect_all_to_hold_what_was_acknowledged();
}

TEST_F(Failover, OutlastsTheLossOfEtcdAndOfItsData) {
  start_all();
  ReplicaProcess& leader = full_set_leader();
  etcd.reset();
  ASSERT_TRUE(leader.has_logged(own_address(22379) + " fails"));
  EXPECT_EQ(&deliver("without etcd"), &leader);

  std::filesystem::remove_all(directory.path() / "etcd");
  start_etcd();
  ASSERT_TRUE(leader.has_logged("no longer leading"));
  deliver("with a new etcd");
  expect_all_to_hold_what_was_acknowledged();
}

TEST_F(Failover, AnEtcdWithoutItsJsonGatewayIsNamedAsTheCause) {
  has_gateway = false;
  start_all();
  EXPECT_TRUE(replicas.front().has_logged("--enable-grpc-gateway=true"));
}

}  // namespace
}  // namespace keel::test
