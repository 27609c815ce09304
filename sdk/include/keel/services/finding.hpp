// Looking messages up.
#pragma once

#include <cstdint>
#include <keel/message.hpp>
#include <keel/owned_message.hpp>
#include <keel/result.hpp>
#include <keel/services/caller.hpp>
#include <keel/services/membership.hpp>
#include <keel/services/offsets.hpp>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace keel {

struct KeyQuery {
  std::string_view topic;
  /// One of a message's keys, or its unique key.
  std::string_view key;
  bool unique_key_only = false;
  /// Store times. Both ends are included.
  TimeMs earliest = 0;
  TimeMs latest = std::numeric_limits<TimeMs>::max();
  /// The broker may lower it.
  std::int32_t max_messages = 64;
};

struct QueueStretch {
  std::vector<OwnedMessage> messages;
  /// Where to go on.
  QueueOffset next = 0;
};

/// Asks for the next part of a list of messages. Lists are in the order of the log.
struct ListingStep {
  static constexpr std::int32_t max_count = 1'000;

  bool newest_first = false;
  /// The `next` of the part before. Oldest first, the list goes on at this position, and newest
  /// first, below it.
  std::optional<Position> mark = {};
  std::int32_t count = 100;
  /// A longer body is cut, unless it is compressed.
  std::size_t max_body_bytes = std::numeric_limits<std::size_t>::max();
};

struct KeyListing {
  /// Empty: every topic that the caller may read.
  std::string topic = {};
  /// These two are as in KeyQuery.
  std::string key = {};
  bool unique_key_only = false;
  ListingStep step = {};
};

struct TopicListing {
  std::string topic = {};
  /// Nothing: all readable queues.
  std::optional<std::int32_t> queue_id = {};
  /// Without a mark, the list starts at one of these, or else at an end. Both are included.
  std::optional<QueueOffset> offset = {};
  std::optional<TimeMs> time = {};
  /// Leaves out all that lies below this position.
  Position lowest = 0;
  FilterExpression filter = {};
  /// For a dead-letter topic: leaves out what has been redriven or discarded.
  bool only_dead_letters = false;
  ListingStep step = {};
};

/// A timer holds a delayed message or a retry. An open transaction holds a half message.
enum class PendingKind : std::uint8_t { timer, transaction };

struct ListedMessage {
  OwnedMessage message;
  /// As it is stored, before it was cut.
  std::size_t body_bytes = 0;
  /// Set while it waits outside its queue.
  std::optional<PendingKind> pending = {};
  /// For a timer, on the wall clock.
  TimeMs due_at = 0;
};

/// One step's messages. There may be fewer than were asked for, or none, although more follow.
struct ListingPart {
  std::vector<ListedMessage> messages = {};
  Position next = 0;
  bool has_more = false;
  /// If there are more: the store time that the list has reached, to merge it with other lists.
  TimeMs reached = 0;

  // The rest are for a TopicListing.

  /// The end of the committed log, as this step saw it.
  Position end = 0;
  /// How many offsets the list has yet to pass.
  std::int64_t unexamined = 0;
  /// With `only_dead_letters`: how many the topic has in all.
  std::int64_t dead_letters = 0;
};

/// `by_key` and `by_position` fail with `not_found` if there is nothing.
///
/// Threading: any thread.
class Finding {
 public:
  /// Reads a queue without a consumer group, so the broker records nothing. It starts at `from` or
  /// at the oldest message, and gives at most `count`, 1,024, or about 15 MiB.
  virtual void read(const Caller& caller, QueueName queue, QueueOffset from, std::int32_t count,
                    Done<Result<QueueStretch>> done) = 0;

  /// Newest first.
  virtual void by_key(const Caller& caller, const KeyQuery& query,
                      Done<Result<std::vector<OwnedMessage>>> done) = 0;
  virtual void by_position(const Caller& caller, Position position,
                           Done<Result<OwnedMessage>> done) = 0;

  /// All messages with a key, also those that wait for a timer or a transaction.
  virtual void list_by_key(const Caller& caller, const KeyListing& listing,
                           Done<Result<ListingPart>> done) = 0;
  /// A topic's messages, merged over its queues. The broker records nothing.
  virtual void list_topic(const Caller& caller, const TopicListing& listing,
                          Done<Result<ListingPart>> done) = 0;

 protected:
  ~Finding() = default;
};

}  // namespace keel
