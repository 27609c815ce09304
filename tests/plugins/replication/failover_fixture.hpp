// Three replicas and a real etcd.
#pragma once

#include <fmt/core.h>

#include <deque>

#include "replica_process.hpp"

namespace keel::test {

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

  /// The first address in the list is dead. `more` holds further tables.
  void start_all(std::string_view lease = "2s", std::string_view more = {}) {
    start_etcd();
    for (int id = 0; id < 3; ++id) {
      replicas.emplace_back(
          fmt::format("[replication.failover]\nid = {}\nlisten = '127.0.0.1:0'\netcd = ['{}', "
                      "'{}']\nlease = '{}'\n{}",
                      id, own_address(22378), own_address(22379), lease, more));
    }
  }

  /// Offers it to each master but `absent` until one acknowledges it, and returns that one.
  ReplicaProcess& deliver(const std::string& body, const ReplicaProcess* absent = nullptr) {
    ReplicaProcess* leader = nullptr;
    const bool taken = eventually([&] {
      for (ReplicaProcess& replica : replicas) {
        if (leader == nullptr && &replica != absent && replica.is_running() &&
            replica.is_master() && replica.send(body) == ResponseCode::success)
          leader = &replica;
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

}  // namespace keel::test
