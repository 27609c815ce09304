#pragma once

#include <array>
#include <utility>

#include "core/broker/replica_pair.hpp"

namespace keel::test {

/// Two replicas of one broker, with the test in the place of the replication plugin.
class Replicas {
 public:
  explicit Replicas(const TestBroker::Setup& setup)
      : first_(with(setup, links_[0])), second_(with(setup, links_[1])) {
    lead();
  }

  TestBroker& leader() { return *brokers_[0]; }

  void copy() {
    Storage& follower = brokers_[1]->storage();
    while (follower.bounds().end < leader().storage().bounds().end) {
      must(leader().storage().read_raw(follower.bounds().end, 1 << 20, [&](std::string_view bytes) {
        must(link_of(1).copy(bytes));
      }));
    }
  }

  void fail_over() {
    link_of(0).follow(1);
    copy();
    // Each replica deletes at its own moment, and the model cannot tell of a message that is back.
    brokers_[1]->settle();
    std::swap(brokers_[0], brokers_[1]);
    lead();
  }

  void restart_leader() {
    leader().restart();
    lead();
  }

  void advance(TimeMs time) {
    for (TestBroker* broker : brokers_) broker->rig.advance(time);
    copy();
    for (TestBroker* broker : brokers_) broker->settle();
  }

 private:
  using Link = ReplicaPair::Link;

  static TestBroker::Setup with(TestBroker::Setup setup, Link& link) {
    setup.replication = &link;
    return setup;
  }

  ReplicationListener& link_of(std::size_t role) {
    return *links_.at(brokers_.at(role) == &first_ ? 0 : 1).broker;
  }
  void lead() { must(link_of(0).lead({.epoch = ++epoch_})); }

  std::array<Link, 2> links_;
  TestBroker first_;
  TestBroker second_;
  /// The leader, and then the follower.
  std::array<TestBroker*, 2> brokers_{&first_, &second_};
  Epoch epoch_ = 0;
};

}  // namespace keel::test
