#pragma once

#include <optional>
#include <thread>

#include "common/replica.hpp"
#include "failover/election_store.hpp"
#include "failover/transfer_requests.hpp"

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
  ElectionLoop(Replica& replica, Etcd& etcd, Address address, Duration lease);
  ~ElectionLoop();

  /// [any thread] These are as in Replication.
  Result<std::uint32_t> transfer(std::optional<std::uint32_t> to);
  void prepare_to_stop();

  /// [any thread] How the last calls to etcd went.
  Status etcd_status() const { return etcd_status_.get(); }

 private:
  /// A planned change of leader, during which this replica's clients wait.
  struct Handover {
    /// That of the leader which hands over.
    Epoch epoch = 0;
    TimePoint started_at;
    std::shared_ptr<void> hold;
    /// Only the leader which hands over has one.
    std::optional<TransferRequests::Request> request = {};
  };

  void run(const std::stop_token& stop);
  Duration poll_interval(bool is_routine) const;
  Status step();
  Status act_as_leader(const ElectionSnapshot& view, Epoch epoch);
  Status act_as_follower(const ElectionSnapshot& view, const LeaderRecord& leader);
  Status run_election(ElectionSnapshot view);
  Status publish(const ElectionSnapshot& view, const Candidate& candidate);
  Status resign(std::string_view reason);
  Status yield_to_better_log(const ElectionSnapshot& view, const Candidate& better);
  Status hand_over(const ElectionSnapshot& view, TransferRequests::Request request);
  void end_handover_if_done();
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
  TransferRequests transfers_;
  /// The last one that this replica has seen. It is over once `hold` is null.
  Handover handover_;
  /// As etcd showed it last.
  std::optional<LeaderRecord> leader_;
  std::atomic<bool> is_leaving_ = false;
  Latest<Status> etcd_status_;
  const Counter elections_ =
      context_.host.counter("elections", "Elections that this replica has won.");
  TimePoint leader_seen_at_ = Clock::now();
  TimePoint renewed_at_;
  TimePoint healthy_at_;
  /// Whether it has accepted sends at any time in this term.
  bool has_been_healthy_ = false;
  /// After resigning, the replica makes no claim until this time, so that another can win.
  TimePoint may_claim_at_;
  std::jthread thread_;
};

}  // namespace keel::replication
