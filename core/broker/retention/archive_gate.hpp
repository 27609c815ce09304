#pragma once

#include "broker/log/broker_log.hpp"
#include "broker/retention/commit_wait.hpp"

namespace keel::broker {

/// Keeps every replica from deleting what is not safely archived, and tells the leader's archiver
/// how far to go.
///
/// A stretch is archived only when it is due for deletion. So a retention that is lengthened covers
/// all of the topic that was not due yet, and what is purged in time never leaves the machine.
///
/// Threading: the scheduler's thread, unless noted.
class ArchiveGate {
 public:
  ArchiveGate(const Storage& storage, BrokerLog& log, Commits& commits, Scheduler& scheduler,
              Scheduler& archive_scheduler, std::uint64_t object_bytes)
      : storage_(storage),
        log_(log),
        archive_scheduler_(archive_scheduler),
        object_bytes_(object_bytes),
        wait_(storage, commits, scheduler) {}

  /// Gives how much of what is `due` may be deleted now. `creeps` says that `due` follows a slow
  /// consumer, and so moves in small steps.
  Position admit(Position due, bool creeps, TimeMs now);

  /// [any thread]
  Position wanted() const { return wanted_.load(); }
  std::uint64_t object_bytes() const { return object_bytes_; }
  TimeMs waiting_ms(TimeMs now) const { return now - std::min(now, waiting_since_.load()); }

 private:
  void ask_archiver(Position due, Position archived_to, bool creeps, TimeMs now);

  const Storage& storage_;
  BrokerLog& log_;
  Scheduler& archive_scheduler_;
  const std::uint64_t object_bytes_;

  CommitWait wait_;
  /// Values of `archived_to`: the one that `wait_` is for, and the last that is known to be safe.
  Position awaited_ = 0;
  Position safe_ = 0;

  std::atomic<Position> wanted_ = 0;
  TimeMs asked_at_ = 0;
  std::atomic<TimeMs> waiting_since_ = never;
};

}  // namespace keel::broker
