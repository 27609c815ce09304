#pragma once

#include <optional>
#include <thread>

#include "common/replica.hpp"
#include "failover/election_store.hpp"

namespace keel::replication {

/// Polls etcd a few times a second, on its own thread, and changes the replica's role to match.
///
/// Safety does not depend on timing: a leader commits only what every member has confirmed, and a
/// member stops confirming the old leader's writes before it tries to become leader. The lease only
/// decides when to try another leader.
///
/// Ownership: destroying it closes the replica, and hands over any leadership.
class ElectionLoop {
 public:
  /// Other replicas reach this one at `address`.
  ElectionLoop(Replica& replica, std::vector<Address> etcd, Address address, Duration lease);
  ~ElectionLoop();

 private:
  void run(const std::stop_token& stop);
  Status step();
  Status act_as_leader(const ElectionSnapshot& view, Epoch epoch);
  Status act_as_follower(const ElectionSnapshot& view, const LeaderRecord& leader);
  Status run_election(ElectionSnapshot view);
  Status publish(const ElectionSnapshot& view, const Candidate& candidate);
  Status resign(std::string_view reason);
  bool can_lead() const;
  /// How long this leader has been refusing sends.
  Clock::duration time_unhealthy();

  Replica& replica_;
  ReplicaContext& context_;
  ElectionStore store_;
  const Address address_;
  const Duration lease_;

  /// A claim that was sent to etcd and not yet acted on. Its outcome may be unknown.
  std::optional<Claim> claim_;
  TimePoint renewed_at_;
  TimePoint healthy_at_;
  /// Whether it has accepted sends at any time in this term.
  bool has_been_healthy_ = false;
  /// After resigning, the replica makes no claim until this time, so that another can win.
  TimePoint may_claim_at_;
  std::jthread thread_;
};

}  // namespace keel::replication
