#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>

#include "common/link.hpp"
#include "common/replica_context.hpp"

namespace keel::replication {

/// The receiving end of a link: makes the own log the same as another replica's.
///
/// Threading: one caller at a time, while the broker does not lead; any thread may call `wake` and
/// `is_whole`.
class LogReceiver {
 public:
  /// With no `slave_id`, the broker serves nothing until it leads.
  LogReceiver(ReplicaContext& context, std::optional<std::int64_t> slave_id)
      : context_(context), slave_id_(slave_id) {}

  /// Before all else: learns whether an earlier run was filling the store.
  Status open();

  Result<ReplicaStatus> status() const;
  /// Its log adds up to a whole state, and is not a half-made copy.
  bool is_whole() const { return !is_filling_.load() && context_.broker.memo(); }

  /// Makes the broker a slave, which serves reads unless it is being filled.
  void serve_reads();

  /// Cuts the own log back to what it shares with `source`, and copies from there on. Returns once
  /// the log reaches `until`, or the link fails.
  Status copy(Link& link, const ReplicaStatus& source, Position until);

  /// The log counts as complete from now on.
  Status end_filling();

  /// The storage has synced something.
  void wake();

 private:
  Status align(const ReplicaStatus& source);
  Status restart_at(Position start);
  Status note_filling(std::optional<Memo> filling);
  Status receive(Link& link, Position until);
  void attach(Link* link);

  ReplicaContext& context_;
  const std::optional<std::int64_t> slave_id_;
  /// While it is being filled: the history of its source, which its own log may not show yet, and
  /// as `committed`, where that source was when they met. It is the storage's note too.
  std::optional<Memo> filling_;
  std::atomic<bool> is_filling_ = false;

  std::mutex mutex_;
  Link* link_ = nullptr;
};

}  // namespace keel::replication
