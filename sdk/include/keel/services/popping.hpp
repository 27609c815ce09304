// Message-level balancing: any member takes from any queue, and acknowledges message by message.
#pragma once

#include <cstdint>
#include <keel/message.hpp>
#include <keel/result.hpp>
#include <keel/services/membership.hpp>
#include <keel/services/offsets.hpp>
#include <keel/services/waiting.hpp>
#include <span>
#include <string_view>
#include <vector>

namespace keel {

inline constexpr std::int32_t any_queue = -1;
inline constexpr std::int64_t max_invisible_ms = 7 * 24 * 3'600'000;

/// What gives nothing while any of its messages is out, except to the attempt that took them.
enum class Order : std::uint8_t {
  none,
  by_queue,
  /// A queue's messages that have no group count as one group.
  by_message_group,
  /// The same, and a reply holds only one group.
  one_message_group,
};

struct PopRequest {
  std::string_view group;
  QueueName queue;
  std::int32_t max_messages = 32;
  /// How long the rest of the group does not see the messages, unless they are acknowledged.
  std::int64_t invisible_ms = 60'000;
  /// What it skips is skipped for the whole group. Null selects every message.
  const FilterExpression* filter = nullptr;
  /// A new group starts at the first message instead of following RocketMQ's rule.
  bool from_first = false;
  Order order = Order::none;
  std::string_view attempt_id = {};
  /// Rather than wait for the disk, the caller would get nothing and pop again after `wait_point`.
  bool may_defer = false;
};

struct PopResult {
  std::int32_t delivered = 0;
  /// Part of each message's LeaseId.
  TimeMs taken_at = 0;
  /// Messages that the group has not yet been given.
  std::int64_t backlog = 0;
  WaitPoint wait_point = {};
};

/// One delivery of one message. Delivering it again, or changing its invisible time, makes it
/// stale.
struct LeaseId {
  std::int32_t queue_id = 0;
  QueueOffset offset = 0;
  TimeMs taken_at = 0;
};

enum class LeaseState : std::uint8_t {
  current,
  /// The message has a newer lease.
  replaced,
  /// The message has none: it was acknowledged, dead-lettered or reset.
  ended,
};

/// Threading: any thread. What has returned survives the death of the process.
class Popping {
 public:
  /// Never waits. A queue's messages come in a row, by offset. One whose lease ran out comes again
  /// with a higher `reconsume_times`, or is dead-lettered once the group's retries are used up.
  /// After an error, drop what `sink` was given.
  virtual Result<PopResult> pop(const PopRequest& request, MessageSink sink) = 0;

  /// Gives the state in which it found each lease. Only a current one changes anything.
  virtual Result<std::vector<LeaseState>> ack(std::string_view group, std::string_view topic,
                                              std::span<const LeaseId> leases) = 0;

  /// As `ack`, but hides the messages for so long from now, under the same leases.
  virtual Result<std::vector<LeaseState>> extend(std::string_view group, std::string_view topic,
                                                 std::span<const LeaseId> leases,
                                                 std::int64_t invisible_ms) = 0;

  /// Moves the message to the group's dead-letter topic, if the lease is current.
  virtual Status dead_letter(std::string_view group, std::string_view topic,
                             const LeaseId& lease) = 0;

  /// Hides the message for so long from now, without counting an attempt, and returns the lease
  /// that replaces this one. Fails with `too_late` if it is stale.
  virtual Result<LeaseId> change_invisible(std::string_view group, std::string_view topic,
                                           const LeaseId& lease, std::int64_t invisible_ms) = 0;

 protected:
  ~Popping() = default;
};

}  // namespace keel
