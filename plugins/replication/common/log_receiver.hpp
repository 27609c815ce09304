#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <utility>

#include "common/link.hpp"
#include "common/replica_context.hpp"

namespace keel::replication {

/// The receiving end of a link: it makes this replica's log equal to another's.
///
/// Threading: one caller at a time, while the broker does not lead; any thread may call `wake` and
/// `is_whole`.
class LogReceiver {
 public:
  /// With no `slave_id`, the broker serves nothing until it leads.
  LogReceiver(ReplicaContext& context, std::optional<std::int64_t> slave_id)
      : context_(context), slave_id_(slave_id) {}

  /// Call this first. It learns whether an earlier run was still filling the store from another
  /// replica.
  Status open();

  Result<ReplicaStatus> status() const;
  /// Whether the log holds the broker's whole state, and is not a partial copy.
  bool is_whole() const { return !is_filling_.load() && context_.broker.memo(); }

  /// Makes the broker a slave, which serves reads unless it is being filled.
  void serve_reads();

  /// Truncates this replica's log to what it shares with `source`, and copies from there on.
  /// Returns once the log reaches `until`, or the link fails.
  Status copy(Link& link, const ReplicaStatus& source, Position until);

  /// Whether this store has copied a named master's log since it last led.
  bool has_followed() const { return has_followed_; }

  /// Call it once this store has led.
  Status forget_following();

  /// The epoch of the last leader that it refused although their logs are related, or zero.
  Epoch refused_epoch() const { return refused_epoch_.load(); }

  /// The log counts as complete from now on.
  Status end_filling();

  /// Tells the copying thread that the storage has synced more, which it can now confirm.
  void wake();

 private:
  Status align(const ReplicaStatus& source);
  Status cut_for_promotion(const ReplicaStatus& source);
  Status cut_own_terms(const ReplicaStatus& own, const ReplicaStatus& source);
  Status restart_at(Position start);
  Status note_filling(std::optional<Memo> filling);
  /// Tells the leader how much is stored, if that is not `confirmed` or a heartbeat is due.
  Status confirm(Link& link, std::optional<Position>& confirmed);
  Status receive(Link& link, Position until);
  bool is_level() const;
  /// Asks the broker whether this replica may follow, and reports a change.
  void review_bar();
  void attach(Link* link);

  ReplicaContext& context_;
  const std::optional<std::int64_t> slave_id_;
  /// Set while the store is being filled. It holds the source's history, which this log may not
  /// show yet, and in `committed` the source's end when copying began. It is saved as the storage's
  /// note.
  std::optional<Memo> filling_;
  std::atomic<bool> is_filling_ = false;
  /// It is saved as the storage's note while the store is not being filled.
  bool has_followed_ = false;
  std::atomic<Epoch> refused_epoch_ = 0;
  /// Where the leader's log ended when this link began.
  Position leader_end_ = end_of_log;
  std::string last_news_;
  /// Why the broker bars this replica from following, if it does. It then confirms nothing, but
  /// goes on copying, since what lifts the bar may be a later record.
  std::optional<std::string> bar_;

  std::mutex mutex_;
  Link* link_ = nullptr;
};

}  // namespace keel::replication
