// Where queues start and end, and how far groups have read them.
#pragma once

#include <cstdint>
#include <keel/result.hpp>
#include <keel/services/caller.hpp>
#include <keel/types.hpp>
#include <optional>
#include <string_view>

namespace keel {

struct QueueName {
  std::string_view topic;
  std::int32_t id = 0;
};

/// Who commits an offset. After a reset, a consumer's outdated commits are ignored, whereas an
/// operator may move a group that has stopped.
enum class Committer : std::uint8_t { consumer, consumer_or_operator };

/// Threading: any thread. A queue that does not exist reads as an empty one.
class Offsets {
 public:
  /// Committed messages only.
  virtual Result<QueueBounds> bounds(const Caller& caller, QueueName queue) const = 0;

  /// The first message stored at or after `time`, or else the queue's end.
  virtual void offset_at(const Caller& caller, QueueName queue, TimeMs time,
                         Done<Result<QueueOffset>> done) = 0;

  /// When the queue's oldest message was stored.
  virtual void oldest_time(const Caller& caller, QueueName queue,
                           Done<Result<std::optional<TimeMs>>> done) = 0;

  /// A queue that was added after the group had begun to read the topic counts as being at its
  /// start.
  virtual Result<std::optional<QueueOffset>> committed(const Caller& caller, std::string_view group,
                                                       QueueName queue) const = 0;

  /// Where the group should read next: its committed offset, or else where new groups start.
  /// Nothing leaves the choice to the client.
  virtual void starting_point(const Caller& caller, std::string_view group, QueueName queue,
                              Done<Result<std::optional<QueueOffset>>> done) = 0;

  /// `next` may be lower than before. Once this returns, it survives the death of the process.
  virtual Status commit(const Caller& caller, std::string_view group, QueueName queue,
                        QueueOffset next, Committer committer) = 0;

 protected:
  ~Offsets() = default;
};

}  // namespace keel
