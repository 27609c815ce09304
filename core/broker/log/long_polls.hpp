#pragma once

#include <absl/container/btree_map.h>
#include <atomic>
#include <keel/services/waiting.hpp>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <tuple>

#include "broker/log/scheduler.hpp"

namespace keel::broker {

/// The requests that wait for messages. A reader takes a WaitPoint before it looks; a writer calls
/// `changed` after its change can be seen. So a change between the look and the wait is never
/// missed.
///
/// A change wakes every pull. The pops of one consumer group compete for the same messages, so they
/// wait in line: only the first is woken, and it wakes the next with `pass_turn` if it found any.
/// Each of the group's filters has its own line.
class LongPolls {
 public:
  using Subject = std::uint64_t;

  explicit LongPolls(Scheduler& scheduler) : scheduler_(scheduler) {}

  WaitPoint point(Subject subject) const { return {subject, changes_.load(), no_line, never}; }
  WaitPoint point(Subject subject, std::uint32_t group, std::uint8_t filter_slot,
                  std::int32_t queue_id) const {
    return {subject, changes_.load(), line_of(group, filter_slot, queue_id), never};
  }

  /// Whoever waits for this is woken at once, and so only lets its thread's other clients go first.
  static WaitPoint no_wait() { return {.alarm = never}; }

  void changed(std::span<const Subject> subjects);
  void pass_turn(Subject subject, std::uint32_t group);
  bool has_waiting_pop(Subject subject, std::uint32_t group, std::uint8_t filter_slot);

  /// A scheduler task: wakes the lines whose alarm has come.
  TimeMs wake_due(TimeMs now);
  /// A scheduler task: forgets what nobody waits for, deleted queues and groups included.
  TimeMs prune(TimeMs now);

  WaitId wait(const WaitPoint& point, std::function<void()> wake);
  void cancel(const WaitPoint& point, WaitId wait);

 private:
  using LineId = std::uint64_t;
  static constexpr LineId no_line = 0;
  static LineId line_of(std::uint32_t group, std::uint8_t filter_slot, std::int32_t queue_id) {
    return LineId{group} << 32 | LineId{filter_slot} << 16 | static_cast<std::uint16_t>(queue_id);
  }

  struct Line {
    std::map<WaitId, std::function<void()>> waiters;
    TimeMs alarm = never;
  };
  struct Watched {
    std::uint64_t last_change = 0;
    std::map<LineId, Line> lines;
  };

  static void wake(LineId id, Line& line);
  Watched& watched_for(Subject subject);

  Scheduler& scheduler_;
  std::atomic<std::uint64_t> changes_ = 0;
  std::mutex mutex_;
  absl::btree_map<Subject, Watched> subjects_;
  std::set<std::tuple<TimeMs, Subject, LineId>> alarms_;
  WaitId last_id_ = 0;
  /// A subject that is not listed last changed no later than this.
  std::uint64_t forgotten_change_ = 0;
  TimeMs next_prune_ = 0;
  Subject next_to_prune_ = 0;
};

}  // namespace keel::broker
