#pragma once

#include <atomic>
#include <optional>

#include "broker/log/snapshots.hpp"
#include "broker/retention/archive_gate.hpp"
#include "broker/retention/reader_walk.hpp"

namespace keel::broker {

/// How long past the storage's goal an unfinished message may be kept.
inline constexpr TimeMs longest_hold_ms = 7 * 24 * TimeMs{3'600'000};

/// The log time until which the group counts as active.
TimeMs active_until(const State& state, GroupId group, TimeMs now);

/// Nothing if the goal is a hard limit at present, as when a size limit has set it.
std::optional<RetentionLeeway> leeway_below(Storage& storage, Position goal);

/// False for a topic with a time of its own, which is a hard limit.
bool spares_unread(const State& state, TopicId topic);

/// Decides how much of the log the storage may delete.
///
/// A storage's goal is a hard limit unless it grants leeway. Within that leeway the leader spares
/// what an active consumer group has not finished, while every replica has half of its disk free.
/// It writes how far the log may be deleted as a row, which its followers keep to.
///
/// Threading: the scheduler's thread, unless noted.
class Retention {
 public:
  Retention(Storage& storage, BrokerLog& log, Commits& commits, Snapshots& snapshots,
            Scheduler& scheduler, ArchiveGate& archive, Host host);

  /// A scheduler task.
  TimeMs run(TimeMs now);

  /// [any thread] Whether half of this replica's disk is free, and of all replicas' disks.
  bool has_spare_space() const { return has_spare_space_.load(); }
  bool may_hold() const { return has_spare_space() && followers_have_spare_space_.load(); }
  /// [any thread]
  void set_followers_have_spare_space(bool all_have) { followers_have_spare_space_ = all_have; }

 private:
  /// A search for the oldest message that is still wanted.
  struct Pass {
    Position oldest_wanted = 0;
    ReaderWalk walk{};
  };

  void measure_space(TimeMs now);
  /// For a leader. Returns when to run next.
  TimeMs decide(Position goal, TimeMs now);
  void lower_to_wanted(GroupQueue reader, Position& oldest_wanted, TimeMs now);
  bool is_active(GroupId group, TimeMs now);
  void release(Position position);

  Storage& storage_;
  BrokerLog& log_;
  Commits& commits_;
  Snapshots& snapshots_;
  Scheduler& scheduler_;
  ArchiveGate& archive_;
  Host host_;

  std::optional<TimeMs> measured_at_;
  std::atomic<bool> has_spare_space_ = true;
  std::atomic<bool> followers_have_spare_space_ = true;
  bool is_nearly_full_ = false;

  std::optional<Pass> pass_;
  /// The goal for which the last pass began, and when the next is due if that stays.
  Position passed_goal_ = 0;
  TimeMs next_pass_ = 0;
  bool was_holding_ = false;

  std::atomic<bool> awaiting_commit_ = false;
  /// The leader's last decision that is synced and committed.
  std::atomic<Position> released_ = 0;
};

}  // namespace keel::broker
