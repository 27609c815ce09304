#include "failover/election.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <tuple>

namespace keel::replication {
namespace {

bool is_running(const Candidates& candidates, Member member) {
  const auto found = candidates.find(member.id);
  return found != candidates.end() && found->second.member == member;
}

/// Leaves out the members that are gone, so that the new leader need not wait to find that out.
Members present_members(const ElectionState& election, const Candidates& candidates,
                        std::size_t min_replicas) {
  Members members = election.in_sync;
  for (const Member& member : election.in_sync) {
    if (members.size() > min_replicas && !is_running(candidates, member)) members.erase(member);
  }
  return members;
}

/// Whether a member that is not barred can lead, or has yet to say so.
bool has_unbarred_member(const ElectionState& election, const Candidates& candidates) {
  return std::ranges::any_of(election.in_sync, [&](Member member) {
    if (!is_running(candidates, member)) return false;
    const Candidate& candidate = candidates.at(member.id);
    return !candidate.is_barred &&
           (candidate.can_lead || candidate.idle_since != election.revision);
  });
}

/// Whether `self` has the best log that can be had, when no in-sync replica is left.
bool is_best(Member self, const ElectionState& election, const Candidates& candidates,
             std::size_t min_replicas) {
  const auto is_idle = [&](const auto& entry) {
    return entry.second.idle_since == election.revision;
  };
  if (!std::ranges::all_of(candidates, is_idle)) return false;
  const auto rank = [](const auto& entry) {
    return std::tuple{entry.second.can_lead, entry.second.epoch, entry.second.end,
                      !entry.second.is_barred};
  };
  const auto best = std::ranges::max_element(candidates, {}, rank);
  if (best->second.member != self) return false;

  const auto is_registered = [&](Member member) { return candidates.contains(member.id); };
  if (election.revision == 0) {
    // This is a first start, or etcd has lost its data. Wait for the best log's last in-sync set,
    // since one of those replicas may have a longer log.
    return candidates.size() >= min_replicas &&
           std::ranges::all_of(best->second.in_sync, is_registered);
  }
  // An empty log would start a new lineage, which a replica with data then refuses.
  const auto is_here = [&](std::uint32_t id) { return candidates.contains(id); };
  if (best->second.end == 0 && !std::ranges::all_of(election.known, is_here)) return false;
  return std::ranges::all_of(election.in_sync, [&](Member member) {
    return is_registered(member) && !is_running(candidates, member);
  });
}

}  // namespace

std::optional<Claim> try_claim(Member self, const ElectionState& election,
                               const Candidates& candidates, std::size_t min_replicas) {
  if (!is_running(candidates, self) || !candidates.at(self.id).can_lead) return std::nullopt;
  Epoch highest = election.epoch;
  for (const auto& [id, candidate] : candidates) highest = std::max(highest, candidate.epoch);

  if (election.in_sync.contains(self)) {
    if (candidates.at(self.id).is_barred && has_unbarred_member(election, candidates)) {
      return std::nullopt;
    }
    return Claim{highest + 1, present_members(election, candidates, min_replicas)};
  }
  if (!is_best(self, election, candidates, min_replicas)) return std::nullopt;
  return Claim{highest + 1,
               {self},
               election.revision != 0 || !candidates.at(self.id).in_sync.contains(self)};
}

Result<std::uint32_t> choose_successor(std::optional<std::uint32_t> wanted,
                                       std::span<const FollowerState> followers,
                                       const Candidates& candidates) {
  const FollowerState* best = nullptr;
  for (const FollowerState& follower : followers) {
    const auto candidate = candidates.find(follower.id);
    const bool is_fit =
        follower.is_in_sync && candidate != candidates.end() && !candidate->second.is_leaving;
    if (is_fit && wanted.value_or(follower.id) == follower.id &&
        (best == nullptr || follower.lag_bytes < best->lag_bytes)) {
      best = &follower;
    }
  }
  if (best != nullptr) return best->id;
  return Error{
      Cause::unavailable,
      fmt::format("{} running and in sync, so the master is unchanged. See `keel cluster status`.",
                  wanted ? fmt::format("replica {} is not", *wanted) : "no other replica is")};
}

}  // namespace keel::replication
