#pragma once

#include "test_broker.hpp"

namespace keel::test {

/// A leader and a follower, each with a clock of its own. The test carries the log between them.
struct ReplicaPair {
  struct Link final : Replication {
    Result<std::string> start(const ReplicationContext& context) override {
      broker = &context.broker;
      broker->follow(1);
      return std::string{};
    }
    void stored(Position end) override { broker->committed(end); }
    void appended() override {}
    void stop() override {}

    ReplicationListener* broker = nullptr;
  };

  ReplicaPair() { must(to_leader.broker->lead({.epoch = 1})); }

  void copy() {
    while (follower.storage().bounds().end < leader.storage().bounds().end) {
      must(leader.storage().read_raw(
          follower.storage().bounds().end, 1 << 20,
          [&](std::string_view bytes) { must(to_follower.broker->copy(bytes)); }));
    }
    follower.settle();
  }

  void advance(TimeMs time) {
    follower.advance(time);
    leader.advance(time);
    leader.settle();
    copy();
  }

  void fail_over() { must(to_follower.broker->lead({.epoch = 2})); }

  Link to_leader;
  Link to_follower;
  TestBroker leader{{.replication = &to_leader}};
  TestBroker follower{{.replication = &to_follower}};
};

}  // namespace keel::test
