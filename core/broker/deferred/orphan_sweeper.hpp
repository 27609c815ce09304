#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "broker/deferred/parked_messages.hpp"

namespace keel::broker {

/// Erases the timers, retries and half messages of deleted and purged topics, in small steps
/// between other writes. A deletion or a purge leaves a row in `orphaning_topics`, so a restart or
/// a new leader goes on.
///
/// Threading: the scheduler's thread.
class OrphanSweeper {
 public:
  OrphanSweeper(BrokerLog& log, const ParkedMessages& parked_messages)
      : log_(log), parked_(parked_messages) {}

  /// A scheduler task.
  TimeMs run(TimeMs now);
  /// Has the next round begin a pass, however recent the last one is. Any thread may call it.
  void hurry() { is_hurried_.store(true); }

 private:
  /// One walk through both tables.
  struct Pass {
    Epoch epoch = 0;
    /// Those that had been deleted or purged when it began, each with the position of its purge.
    std::vector<std::pair<TopicId, Position>> topics = {};
    /// A retry that was parked before this may be that of a purged message.
    ParkedId purged_below = 0;
    // Each is empty after the last row of its table.
    std::optional<DueKey> next_timer = DueKey{.due = std::numeric_limits<TimeMs>::min()};
    std::optional<ParkedId> next_half = 0;
  };

  std::optional<Pass> begin_pass() const;
  template <typename Table>
  Status sweep(Table State::* table, std::optional<typename Table::Key>& next, const Pass& pass);
  Status finish(const Pass& pass);

  BrokerLog& log_;
  const ParkedMessages& parked_;
  std::optional<Pass> pass_;
  TimeMs next_pass_at_ = 0;
  std::atomic<bool> is_hurried_ = false;
};

}  // namespace keel::broker
