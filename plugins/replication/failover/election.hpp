// Decides which replica may lead next. Each replica decides alone, and etcd accepts only one claim.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>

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

}  // namespace keel::replication
