#pragma once

#include <atomic>
#include <optional>
#include <thread>

#include "common/log_receiver.hpp"

namespace keel::replication {

/// The leader that a replica is to follow.
struct LeaderAddress {
  Address address;
  /// If set, a leader of any other epoch is refused.
  std::optional<Epoch> epoch = {};

  bool operator==(const LeaderAddress&) const = default;
};

/// Keeps a link to one leader, on a thread of its own, and dials again whenever it fails.
///
/// Ownership: once it is destroyed, that leader gets no more confirmations.
class Follower {
 public:
  Follower(ReplicaContext& context, LogReceiver& receiver, LeaderAddress leader);

  const LeaderAddress& leader() const { return leader_; }
  bool is_linked() const { return is_linked_.load(); }

 private:
  void run(const std::stop_token& stop);
  Status follow(const std::stop_token& stop);
  Status send_log_to_master(Link& link) const;

  ReplicaContext& context_;
  LogReceiver& receiver_;
  const LeaderAddress leader_;
  RetryLog retry_log_;
  /// When it was made, or last copied anything.
  TimePoint healthy_at_ = Clock::now();
  std::atomic<bool> is_linked_ = false;
  std::jthread thread_;
};

}  // namespace keel::replication
