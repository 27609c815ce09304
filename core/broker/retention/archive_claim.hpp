#pragma once

#include "broker/archive/object_contents.hpp"
#include "broker/log/broker_log.hpp"
#include "broker/retention/commit_wait.hpp"

namespace keel::broker {

/// Makes sure that this replica sees the archive that its log speaks of, and gives a leader names
/// that no other broker, leader or restored backup uses.
///
/// Threading: the archive's thread, unless noted.
class ArchiveClaim {
 public:
  ArchiveClaim(ObjectSource& source, BrokerLog& log, Commits& commits, Scheduler& scheduler)
      : archive_(source.archive), log_(log), wait_(source.storage, commits, scheduler) {}

  /// Looks for the marker of the latest writer. A leader replaces one that is missing, if it can
  /// tell that the archive is the right one.
  Status check();
  /// Whether the log names a writer that `check` has not looked for.
  bool is_unchecked() const;

  /// For a leader: records it as a writer, once in each epoch. False until that is committed.
  Result<bool> claim();
  /// Call it only once `claim` has given true.
  std::string new_name(ObjectKey key, Position end);

  /// [any thread] Fails if the archive is not the one that the log speaks of.
  Status match() const;
  /// [any thread] Makes the next `check` of a leader take the archive for the right one.
  void accept_archive() { is_accepted_.store(!match()); }

 private:
  Result<bool> has(const std::string& name);
  Result<bool> is_known_by_its_objects();

  WatchedArchive& archive_;
  BrokerLog& log_;
  CommitWait wait_;

  std::string checked_writer_;
  Epoch claimed_epoch_ = 0;
  std::string writer_;
  std::uint32_t objects_named_ = 0;

  std::atomic<bool> is_accepted_ = false;
  mutable std::mutex mutex_;
  Status match_;
};

/// The part of a name that an object shares with those that replace it.
inline std::string_view stretch_of(std::string_view name) {
  name.remove_prefix(name.rfind('/') + 1);
  return name.substr(0, name.rfind('-'));
}

}  // namespace keel::broker
