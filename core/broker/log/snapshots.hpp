#pragma once

#include <atomic>
#include <keel/host.hpp>
#include <keel/storage.hpp>
#include <mutex>
#include <optional>
#include <string>

#include "broker/log/broker_log.hpp"
#include "broker/log/commits.hpp"
#include "broker/log/pending_relocator.hpp"
#include "broker/log/recovery.hpp"
#include "broker/log/scheduler.hpp"

namespace keel::broker {

/// Writes all of the broker's state again near the end of the log, a chunk at a time between other
/// writes. That keeps recovery short, and lets retention delete the log below it.
///
/// Threading: the scheduler's thread, unless noted.
class Snapshots {
 public:
  Snapshots(Storage& storage, BrokerLog& log, Commits& commits, const MessageReader& messages,
            Scheduler& scheduler, Host host);

  /// A scheduler task: starts or continues a snapshot.
  TimeMs run(TimeMs now);

  /// Lets the storage delete below `position`, as far as a safe snapshot allows.
  void expire_below(Position position);

  /// Drops the snapshot that is under way, because rows are about to move behind its cursor.
  void abandon() { progress_.reset(); }

  /// [any thread] Lets retention delete below `floor`, once the snapshot that ends by `end` is
  /// safe.
  void release_when_safe(Position floor, Position end);

  /// [any thread] Holds retention off while `cut` shortens the log, and then until a new snapshot.
  Status forget_during(FunctionRef<Status()> cut);

 private:
  enum class Phase : std::uint8_t { relocating, queue_ends, rows, done };

  struct Progress {
    Phase phase = Phase::relocating;
    Epoch epoch = 0;
    Position start = 0;
    SnapshotEnd end = {};
    PendingRelocator relocator = {};
    std::string next_topic = {};
    State::Cursor cursor = {};
    std::size_t bytes = 0;
  };

  /// Where the last snapshot began, and how many bytes of the log it took.
  struct Last {
    TimeMs time = 0;
    Position start = 0;
    QueueOffset changes_end = 0;
    std::size_t bytes = 0;
  };

  void adopt_last();
  bool is_due(Position retention_goal, TimeMs now) const;
  Status step(Progress& progress, Position retention_goal);
  Status begin(Progress& progress, Position retention_goal);
  void note_queue_ends(Writer& writer, Progress& progress);
  Status write_rows(Writer& writer, Progress& progress);
  void finish(const Progress& progress, TimeMs now);

  Storage& storage_;
  BrokerLog& log_;
  Commits& commits_;
  const MessageReader& messages_;
  Scheduler& scheduler_;
  Host host_;
  Counter taken_;

  /// Held by `run`, `expire_below` and `forget_during`.
  std::mutex mutex_;
  std::optional<Progress> progress_;
  Last last_;
  TimeMs retry_at_ = 0;
  bool has_adopted_last_ = false;
  std::atomic<bool> awaiting_commit_ = false;
  /// Retention may delete below this.
  std::atomic<Position> floor_ = 0;
};

}  // namespace keel::broker
