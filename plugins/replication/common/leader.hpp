#pragma once

#include <condition_variable>
#include <keel/function_ref.hpp>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "common/link.hpp"
#include "common/quorum.hpp"
#include "common/replica_context.hpp"

namespace keel::replication {

/// The leader's side of one term. It sends the log to the followers, and tells the broker what is
/// committed and whether to accept sends.
///
/// Threading: any thread. `record` has one caller at a time.
class Leader {
 public:
  /// The broker has just opened the term with this memo, and its log is stored up to `opened`.
  Leader(ReplicaContext& context, Memo memo, Position opened);

  /// Why a send cannot be accepted, if it cannot.
  static Status admission(Health health, const QuorumRules& rules);

  /// Call the first when the log has grown, and the second when more of it is stored.
  void wake_followers();
  void update_commit();

  /// Returns when the link fails, or the term is over.
  Status serve(Link& link, Member follower);

  /// These are as in Quorum.
  Health health() const;
  std::vector<FollowerState> followers() const;
  Members in_sync() const;
  bool has_committed() const;

  /// If the in-sync set should change, puts the new one into the memo and calls `keep` to store it
  /// durably.
  Status record(FunctionRef<Status(const Members&)> keep);

  /// Notes in the log how much is committed, so that a replica that restarts alone knows what it
  /// may serve.
  void mark_commits();

  /// Waits a moment for the followers to have all that was written.
  void drain();

  /// Closes the followers' links. Once it returns, this object no longer calls the broker by
  /// itself.
  void end();

 private:
  Status enter(Link& link, Member follower);
  void leave(Member follower);
  void note_space(Member follower, bool has_spare_space);
  Status stream(Link& link, Member follower);
  std::string client_address() const;
  /// Returns how much is committed, for the caller to tell the broker with no lock held.
  Position update(FunctionRef<void(Quorum&)> change);
  void run_ticks(const std::stop_token& stop);

  ReplicaContext& context_;

  /// Taken before the broker's own locks. `mutex_` is taken after them.
  std::mutex memo_mutex_;
  Memo memo_;
  /// Commits up to here need no new mark: they are marked, or are the mark itself.
  Position marked_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  Quorum quorum_;
  std::optional<Health> health_;
  std::map<std::uint32_t, Link*> links_;
  std::set<std::uint32_t> short_of_space_;
  bool has_ended_ = false;

  std::jthread tick_thread_;
};

}  // namespace keel::replication
