// Where queues start and end, and how far groups have read them.
#pragma once

#include <cstdint>
#include <keel/result.hpp>
#include <keel/types.hpp>
#include <optional>
#include <string_view>

namespace keel {

struct QueueName {
  std::string_view topic;
  std::int32_t id = 0;
};

/// Threading: any thread. A queue that does not exist reads as an empty one.
class Offsets {
 public:
  /// Committed messages only.
  virtual QueueBounds bounds(QueueName queue) const = 0;

  /// The first message stored at or after `time`, or else the queue's end.
  virtual Result<QueueOffset> offset_at(QueueName queue, TimeMs time) const = 0;

  /// When the queue's oldest message was stored.
  virtual Result<std::optional<TimeMs>> oldest_time(QueueName queue) const = 0;

  virtual std::optional<QueueOffset> committed(std::string_view group, QueueName queue) const = 0;

  /// Where the group should read next: its committed offset, or else where new groups start.
  /// Nothing leaves the choice to the client.
  virtual std::optional<QueueOffset> starting_point(std::string_view group, QueueName queue) = 0;

  /// `next` may be lower than before. Once this returns, it survives the death of the process.
  virtual Status commit(std::string_view group, QueueName queue, QueueOffset next) = 0;

 protected:
  ~Offsets() = default;
};

}  // namespace keel
