#pragma once

#include <optional>
#include <vector>

#include "broker/deferred/parked_messages.hpp"

namespace keel::broker {

/// Erases the timers, retries and half messages of deleted topics, in small steps between other
/// writes. A deletion leaves a row in `orphaning_topics`, so a restart or a new leader goes on.
///
/// Threading: the scheduler's thread.
class OrphanSweeper {
 public:
  OrphanSweeper(BrokerLog& log, const ParkedMessages& parked_messages)
      : log_(log), parked_(parked_messages) {}

  /// A scheduler task.
  TimeMs run(TimeMs now);

 private:
  /// One walk through both tables.
  struct Pass {
    Epoch epoch = 0;
    /// Those that had been deleted when it began.
    std::vector<TopicId> topics = {};
    // Each is empty after the last row of its table.
    std::optional<DueKey> next_timer = DueKey{.due = std::numeric_limits<TimeMs>::min()};
    std::optional<ParkedId> next_half = 0;
  };

  std::optional<Pass> begin_pass() const;
  template <typename Table>
  Status sweep(Table State::* table, std::optional<typename Table::Key>& next, Epoch epoch);
  Status finish(const Pass& pass);

  BrokerLog& log_;
  const ParkedMessages& parked_;
  std::optional<Pass> pass_;
  TimeMs next_pass_at_ = 0;
};

}  // namespace keel::broker
