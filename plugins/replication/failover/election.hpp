// Decides which replica may lead next. Each replica decides alone, and etcd accepts only one claim.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>

#include <keel/replica_state.hpp>
#include <span>
#include "common/history.hpp"

namespace keel::replication {

/// The broker group's state in etcd, which stays when a leader's lease ends.
struct ElectionState {
  Epoch epoch = 0;
  Members in_sync = {};
  /// etcd's number for this version of it. Zero if there is none.
  std::int64_t revision = 0;
  /// The id of every replica that has ever been in sync, and so may hold something.
  std::set<std::uint32_t> known = {};
  /// The replica to which the leader of this epoch has handed over.
  std::optional<std::uint32_t> successor = {};
};

/// What a running replica publishes about itself in etcd.
struct Candidate {
  Member member = {};
  /// The replica has appended nothing since it saw this revision of the state with no leader.
  std::optional<std::int64_t> idle_since = {};
  /// Whether it could lead, if it were chosen.
  bool can_lead = false;
  Epoch epoch = 0;
  Position end = 0;
  /// The last in-sync set that its log tells of.
  Members in_sync = {};
  /// It will stop soon.
  bool is_leaving = false;
  /// The epoch of a leader whose log is behind this replica's, or zero.
  Epoch refused_epoch = 0;
  /// Its broker bars it from following, so it leads only if no other replica can.
  bool is_barred = false;

  bool operator==(const Candidate&) const = default;
};
/// By id.
using Candidates = std::map<std::uint32_t, Candidate>;

struct Claim {
  Epoch epoch = 0;
  Members in_sync = {};
  /// No in-sync replica was left, so the log may lack committed records.
  bool follows_loss = false;
};

/// The claim that `self` may make while nobody leads, if any. `candidates` includes its own.
std::optional<Claim> try_claim(Member self, const ElectionState& election,
                               const Candidates& candidates, std::size_t min_replicas);

/// The follower to which a leader can hand over: `wanted`, or else the one that lags least.
Result<std::uint32_t> choose_successor(std::optional<std::uint32_t> wanted,
                                       std::span<const FollowerState> followers,
                                       const Candidates& candidates);

}  // namespace keel::replication
