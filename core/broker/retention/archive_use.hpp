#pragma once

#include "broker/retention/archive_keeper.hpp"

namespace keel::broker {

/// Fails, with the lines to add, if this retention needs an archive and none is loaded. `subject`
/// continues "cannot keep ...".
Status check_is_possible(const RetentionRules& rules, std::optional<TimeMs> retention,
                         std::string_view subject);

/// Judges whether a replica's archive, or its lack of one, fits its log.
class ArchiveUse {
 public:
  /// `keeper` is null if no archive is loaded.
  ArchiveUse(Storage& storage, const BrokerLog& log, const ArchiveKeeper* keeper,
             RetentionRules rules);

  /// Fails if what has been archived could not be read.
  Status check_objects() const;
  /// Fails if a topic is to be kept for longer than it can be. It walks the topics.
  Status check_topics() const;

  /// For the append that opens an epoch.
  void stage_epoch(Writer& writer) const;

  /// [any thread] As ReplicationListener::may_follow.
  Status may_follow() const;

 private:
  Storage& storage_;
  const BrokerLog& log_;
  const ArchiveKeeper* keeper_;
  const RetentionRules rules_;
  /// Where the log ended when it was opened, if it came from a backup.
  const std::optional<Position> restored_end_;

  mutable std::mutex mutex_;
  /// The outcome of `check_topics`, and the count of changes for which it holds.
  mutable std::optional<std::pair<std::int64_t, Status>> checked_topics_;
};

}  // namespace keel::broker
