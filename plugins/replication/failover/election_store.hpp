// What the replicas of one broker keep in etcd, as JSON, under /keel/CLUSTER/NAME/:
//
//   state      the ElectionState
//   leader     who leads, and where it listens; ends with that replica's lease
//   nodes/ID   a Candidate; ends with that replica's lease
//
// Every change is a compare-and-swap.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "failover/election.hpp"
#include "failover/etcd.hpp"

namespace keel::replication {

struct LeaderRecord {
  std::uint32_t id = 0;
  Address address;
  Epoch epoch = 0;
  /// The leader's key is held by this process's present lease.
  bool is_self = false;
};

/// All of the broker group's keys, as they were at one moment.
struct ElectionSnapshot {
  ElectionState election;
  std::optional<LeaderRecord> leader;
  Candidates candidates;
  /// Whether the candidate under this replica's id is this process's.
  bool has_own_candidate = false;
};

/// Threading: one caller at a time.
class ElectionStore {
 public:
  ElectionStore(Etcd& etcd, const std::string& group, std::uint32_t id, Duration lease);

  /// Keeps the lease alive, or takes a new one if it has run out.
  Status renew();
  /// Gives the lease up, and with it the candidate's key and any leadership.
  Status leave();

  Result<ElectionSnapshot> read();

  /// Each fails with `too_late` if what `view` shows has changed in a way that matters.
  Status publish(const ElectionSnapshot& view, const Candidate& candidate);
  Status claim(const ElectionSnapshot& view, const Claim& claim, const Address& address);
  Status record(const ElectionSnapshot& view, const Members& in_sync);

  /// Ends the leadership, and leaves this state for the election that follows.
  Status step_down(const ElectionSnapshot& view, const Members& in_sync,
                   std::optional<std::uint32_t> successor);

 private:
  std::string candidate_key() const { return prefix_ + "nodes/" + std::to_string(id_); }

  Etcd& etcd_;
  const std::string prefix_;
  const std::uint32_t id_;
  const Duration lease_time_;
  /// Zero if there is none.
  std::int64_t lease_ = 0;
};

}  // namespace keel::replication
