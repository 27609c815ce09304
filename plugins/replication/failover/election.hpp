// Who may lead next. Each replica works that out alone, and etcd lets only one of them claim it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>

#include "common/history.hpp"

namespace keel::replication {

/// What outlasts every leader.
struct ElectionState {
  Epoch epoch = 0;
  Members in_sync = {};
  /// etcd's number for this version of it. Zero if there is none.
  std::int64_t revision = 0;
  /// The id of every replica that has ever been in sync, and so may hold something.
  std::set<std::uint32_t> known = {};
};

/// What a running replica says of itself.
struct Candidate {
  Member member = {};
  /// Its log has stood still since it saw the roster of this revision without a leader.
  std::optional<std::int64_t> idle_since = {};
  /// Whether it could lead, if it were chosen.
  bool can_lead = false;
  Epoch epoch = 0;
  Position end = 0;
  /// The last in-sync set that its log tells of.
  Members in_sync = {};

  bool operator==(const Candidate&) const = default;
};
/// By id.
using Candidates = std::map<std::uint32_t, Candidate>;

struct Claim {
  Epoch epoch = 0;
  Members in_sync = {};
  /// No member was left to vouch for the log.
  bool follows_loss = false;
};

/// The claim that `self` may make while nobody leads, if any. `candidates` includes its own.
std::optional<Claim> try_claim(Member self, const ElectionState& election,
                               const Candidates& candidates, std::size_t min_replicas);

}  // namespace keel::replication
