#include "common/quorum.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace keel::replication {

Quorum::Quorum(QuorumRules rules, Member self, Members recorded, Position opened, TimePoint now)
    : rules_(rules),
      self_(self),
      opened_(opened),
      opened_at_(now),
      recorded_(std::move(recorded)),
      bound_(recorded_) {
  if (!rules_.is_synchronous) rules_.min_replicas = 1;
  for (const Member& member : recorded_) {
    if (member != self_) peers_[member].is_expected = true;
  }
}

void Quorum::tick(TimePoint now, Position end) {
  const Duration quarter = rules_.ack_timeout / 4;
  const TimePoint longest_ago = now - rules_.ack_timeout - quarter;
  marks_.push_back({now, end});
  while (marks_.size() > 1 && marks_[1].time <= longest_ago) marks_.pop_front();
  recent_ = end_as_of(now - quarter);
  due_ = end_as_of(now - rules_.ack_timeout);
  overdue_ = end_as_of(longest_ago);

  if (now - opened_at_ >= quarter) {
    for (auto& [member, peer] : peers_) peer.is_expected = false;
  }
  review();
}

Position Quorum::end_as_of(TimePoint time) const {
  const auto later = std::ranges::upper_bound(marks_, time, {}, &Mark::time);
  return later == marks_.begin() ? 0 : std::prev(later)->end;
}

void Quorum::confirmed(Member member, Position end) {
  Peer& peer = peers_[member];
  peer.confirmed = end;
  peer.is_connected = true;
  peer.is_expected = false;
  review();
}

void Quorum::disconnected(Member member) {
  peers_[member].is_connected = false;
  review();
}

void Quorum::review() {
  for (auto& [member, peer] : peers_) {
    // Any earlier leader committed no further than where this term opened.
    const bool is_near = peer.confirmed >= std::max(opened_, recent_);
    peer.is_joining = rules_.is_synchronous && keeps_up(peer) && (peer.is_joining || is_near);
  }
  std::erase_if(peers_, [&](const auto& entry) {
    return !entry.second.is_connected && !bound_.contains(entry.first);
  });
}

bool Quorum::is_awaited(Member member, const Peer& peer) const {
  return peer.is_joining || bound_.contains(member);
}

Position Quorum::replicated() const {
  if (recorded_.size() < rules_.min_replicas) return 0;
  Position end = end_of_log;
  for (const auto& [member, peer] : peers_) {
    if (is_awaited(member, peer)) end = std::min(end, peer.confirmed);
  }
  return end;
}

Position Quorum::commit(Position stored) {
  // Nothing is committed until the term's first append is. So, of any two logs, the one with the
  // higher epoch, or else the longer one, holds all the commits of the other.
  if (const Position end = std::min(stored, replicated()); end >= opened_) {
    committed_ = std::max(committed_, end);
  }
  return committed_;
}

Health Quorum::health() const {
  const auto helpers = std::ranges::count_if(peers_, [&](const auto& entry) {
    return is_awaited(entry.first, entry.second) && keeps_up(entry.second);
  });
  if (std::cmp_less(helpers + 1, rules_.min_replicas)) return Health::too_few_replicas;
  return replicated() < overdue_ ? Health::stalled : Health::healthy;
}

bool Quorum::all_confirmed(Position end) const {
  return std::ranges::all_of(peers_, [&](const auto& entry) {
    // A follower that vouches for nothing is not about to.
    const Peer& peer = entry.second;
    return !peer.is_connected || peer.confirmed == 0 || peer.confirmed >= end;
  });
}

std::vector<FollowerState> Quorum::followers(Position end) const {
  std::vector<FollowerState> all;
  for (const auto& [member, peer] : peers_) {
    const FollowerState one{
        .id = member.id,
        .is_connected = peer.is_connected,
        .is_in_sync = keeps_up(peer) && (!rules_.is_synchronous || recorded_.contains(member)),
        .lag_bytes = peer.is_connected ? end - std::min(end, peer.confirmed) : 0};
    // A replica with a new store is here twice, until its old store has left the set.
    if (all.empty() || all.back().id != member.id) {
      all.push_back(one);
    } else if (peer.is_connected) {
      all.back() = one;
    }
  }
  return all;
}

Members Quorum::wanted() const {
  Members members{self_};
  for (const auto& [member, peer] : peers_) {
    if (is_awaited(member, peer) && keeps_up(peer) && peer.confirmed >= committed_) {
      members.insert(member);
    }
  }
  for (const Member& member : recorded_) {
    if (!has_id(members, member.id) && peers_.at(member).is_expected) members.insert(member);
  }
  for (const Member& member : recorded_) {
    if (!has_id(members, member.id) && members.size() < rules_.min_replicas) members.insert(member);
  }
  return members;
}

Members Quorum::propose() {
  Members members = wanted();
  bound_.insert(members.begin(), members.end());
  return members;
}

void Quorum::recorded(const Members& members) {
  recorded_ = bound_ = members;
  review();
}

}  // namespace keel::replication
