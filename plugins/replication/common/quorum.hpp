// Decides whom a leader waits for, and so what is committed.
//
// The in-sync set is recorded somewhere safe, and every recorded member holds all that is
// committed. To keep that true while the set changes, a replica is waited for from before it is
// proposed, and until a set without it has been recorded. The set never shrinks below
// `min_replicas`: nothing is committed then, so a member that has stopped answering still holds it
// all.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>

#include <keel/replica_state.hpp>
#include <vector>
#include "common/clock.hpp"
#include "common/history.hpp"

namespace keel::replication {

struct QuorumRules {
  /// If not, the leader is the only member and waits for nobody.
  bool is_synchronous = true;
  std::size_t min_replicas = 2;
  /// A member that has not confirmed what was appended this long ago is out of sync.
  Duration ack_timeout{2'000};
};

enum class Health : std::uint8_t {
  healthy,
  too_few_replicas,
  /// There are enough, but commits are late: a slow member cannot be removed from the set.
  stalled,
};

/// Threading: the caller locks.
class Quorum {
 public:
  /// `recorded` includes `self`. The append that opened the term ends at `opened`.
  Quorum(QuorumRules rules, Member self, Members recorded, Position opened, TimePoint now);

  /// Moves time on. The log ends at `end` by now.
  void tick(TimePoint now, Position end);

  void confirmed(Member member, Position end);
  void disconnected(Member member);

  /// Returns how much is committed in this term, given what the leader itself has stored.
  Position commit(Position stored);
  Health health() const;
  /// Whether every connected replica has confirmed this much.
  bool all_confirmed(Position end) const;

  /// The replicas that are connected or waited for. The leader's log ends at `end`.
  std::vector<FollowerState> followers(Position end) const;

  const Members& in_sync() const { return recorded_; }
  bool has_committed() const { return committed_ >= opened_; }

  bool wants_change() const { return wanted() != recorded_ || bound_ != recorded_; }
  /// The set to record. A failed attempt may yet take effect, so its members are all waited for
  /// until one succeeds.
  Members propose();
  void recorded(const Members& members);

 private:
  struct Peer {
    Position confirmed = 0;
    bool is_connected = false;
    /// Not proposed yet, but waited for, so that it can catch up with the commits.
    bool is_joining = false;
    /// It has not had the time to connect to a new leader.
    bool is_expected = false;
  };
  struct Mark {
    TimePoint time;
    Position end;
  };

  Position end_as_of(TimePoint time) const;
  bool keeps_up(const Peer& peer) const { return peer.is_connected && peer.confirmed >= due_; }
  bool is_awaited(Member member, const Peer& peer) const;
  Position replicated() const;
  Members wanted() const;
  void review();

  QuorumRules rules_;
  Member self_;
  Position opened_;
  TimePoint opened_at_;
  Members recorded_;
  /// Recorded, or proposed since.
  Members bound_;
  std::map<Member, Peer> peers_;
  Position committed_ = 0;

  std::deque<Mark> marks_;
  /// Where the log ended a quarter, a whole, and one and a quarter `ack_timeout` ago.
  Position recent_ = 0;
  Position due_ = 0;
  Position overdue_ = 0;
};

}  // namespace keel::replication
