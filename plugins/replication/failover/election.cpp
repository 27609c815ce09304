#include "failover/election.hpp"

#include <algorithm>
#include <tuple>

namespace keel::replication {
namespace {

bool is_running(const Ballots& ballots, Member member) {
  const auto found = ballots.find(member.id);
  return found != ballots.end() && found->second.member == member;
}

/// Leaves out the members that are gone, so that the new leader need not wait to find that out.
Members present_members(const Roster& roster, const Ballots& ballots, std::size_t min_replicas) {
  Members members = roster.in_sync;
  for (const Member& member : roster.in_sync) {
    if (members.size() > min_replicas && !is_running(ballots, member)) members.erase(member);
  }
  return members;
}

/// Whether `self` has the best log that can be had, when no member can vouch for its own.
bool is_best(Member self, const Roster& roster, const Ballots& ballots, std::size_t min_replicas) {
  const auto is_still = [&](const auto& entry) {
    return entry.second.still_since == roster.revision;
  };
  if (!std::ranges::all_of(ballots, is_still)) return false;
  const auto rank = [](const auto& entry) {
    return std::tuple{entry.second.is_fit, entry.second.epoch, entry.second.end};
  };
  const auto best = std::ranges::max_element(ballots, {}, rank);
  if (best->second.member != self) return false;

  const auto has_spoken = [&](Member member) { return ballots.contains(member.id); };
  if (roster.revision == 0) {
    // A first start, or etcd has lost its data. A stale log still names the leader that outran it.
    return ballots.size() >= min_replicas && std::ranges::all_of(best->second.in_sync, has_spoken);
  }
  // An empty log would start a new lineage, which a replica with data then refuses.
  const auto is_here = [&](std::uint32_t id) { return ballots.contains(id); };
  if (best->second.end == 0 && !std::ranges::all_of(roster.known, is_here)) return false;
  return std::ranges::all_of(roster.in_sync, [&](Member member) {
    return has_spoken(member) && !is_running(ballots, member);
  });
}

}  // namespace

std::optional<Claim> stand(Member self, const Roster& roster, const Ballots& ballots,
                           std::size_t min_replicas) {
  if (!is_running(ballots, self) || !ballots.at(self.id).is_fit) return std::nullopt;
  Epoch highest = roster.epoch;
  for (const auto& [id, ballot] : ballots) highest = std::max(highest, ballot.epoch);

  if (roster.in_sync.contains(self)) {
    return Claim{highest + 1, present_members(roster, ballots, min_replicas)};
  }
  if (!is_best(self, roster, ballots, min_replicas)) return std::nullopt;
  return Claim{
      highest + 1, {self}, roster.revision != 0 || !ballots.at(self.id).in_sync.contains(self)};
}

}  // namespace keel::replication
