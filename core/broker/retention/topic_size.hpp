#pragma once

#include <deque>
#include <queue>

#include "broker/log/queue_view.hpp"

namespace keel::broker {

/// Finds where a topic has to start so that it stays within a size. A message goes once the topic
/// has stored that much after it. So it does not matter what else removes old messages, and nothing
/// is ever measured twice.
class TopicSize {
 public:
  explicit TopicSize(std::uint64_t limit_bytes) : limit_(limit_bytes) {}

  /// Measures a bounded amount of what lies before `end`. False if more remains.
  Result<bool> measure(const QueueView& queues, const Topic& topic, Position end);

  /// The messages before this are over the limit.
  Position excess_end() const { return excess_end_; }

 private:
  /// A stretch of the topic, which goes as a whole.
  struct Slice {
    Position end = 0;
    std::uint64_t bytes = 0;
  };

  struct Queue {
    QueueOffset next = 0;
    /// What has been read and not yet counted, with the oldest last.
    std::vector<RecordSize> ahead = {};
  };

  /// Reads ahead if the queue has nothing left, and enters its oldest record in `oldest_`.
  Status refill(const QueueView& queues, QueueKey key);
  void count(RecordSize record);
  std::uint64_t slice_bytes() const { return limit_ / 128; }

  std::uint64_t limit_;
  std::vector<Queue> queues_;

  // The queues are merged by position, up to `end_`.
  Position end_ = 0;
  std::vector<QueueKey> to_refill_;
  using Oldest = std::pair<Position, QueueKey>;
  std::priority_queue<Oldest, std::vector<Oldest>, std::greater<>> oldest_;

  std::deque<Slice> slices_;
  std::uint64_t bytes_ = 0;
  Position excess_end_ = 0;
};

}  // namespace keel::broker
