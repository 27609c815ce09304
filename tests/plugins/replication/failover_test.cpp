// Elections. `./dev faults` does the same with partitions, under load.

#include <fmt/core.h>

#include <csignal>

#include "failover_fixture.hpp"

namespace keel::test {
namespace {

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
  // Once it knows that it is deposed, it forwards the send instead.
  if (old.send("stale") == ResponseCode::success) acknowledged.emplace_back("stale");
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

TEST_F(Failover, AfterEtcdIsRestoredFromAnOldCopyTheBestLogLeads) {
  start_all();
  ReplicaProcess& leader = full_set_leader();
  const std::filesystem::path data = directory.path() / "etcd";
  std::filesystem::copy(data, directory.path() / "copy", std::filesystem::copy_options::recursive);
  ReplicaProcess& stale = &leader == &replicas[0] ? replicas[1] : replicas[0];
  stale.kill();
  deliver("second");
  etcd.reset();
  for (ReplicaProcess& replica : replicas) replica.kill();
  std::filesystem::remove_all(data);
  std::filesystem::rename(directory.path() / "copy", data);

  start_etcd();
  stale.start();
  ASSERT_TRUE(stale.has_logged("leading in epoch"));
  for (ReplicaProcess& replica : replicas) {
    if (&replica != &stale) replica.start();
  }
  EXPECT_TRUE(stale.has_logged("etcd's state is older than the logs"));
  deliver("third");
  expect_all_to_hold_what_was_acknowledged();
}

TEST_F(Failover, AFollowerForwardsSendsAndCommitsToItsLeader) {
  start_all();
  ReplicaProcess& leader = full_set_leader();
  for (ReplicaProcess& replica : replicas) {
    EXPECT_EQ(replica.send("forwarded"), ResponseCode::success);
    acknowledged.emplace_back("forwarded");
    const auto offset = std::ssize(acknowledged);
    EXPECT_EQ(replica.call(requests::commit("g", "orders", 0, offset)).response_code(),
              ResponseCode::success);
    EXPECT_EQ(leader.call(requests::query_offset("g", "orders", 0)).number("offset"), offset);
  }
  expect_all_to_hold_what_was_acknowledged();
}

}  // namespace
}  // namespace keel::test
