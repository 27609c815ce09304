// Message-level balancing: any member takes from any queue, and acknowledges message by message.
#pragma once

#include <cstdint>
#include <keel/message.hpp>
#include <keel/result.hpp>
#include <keel/services/caller.hpp>
#include <keel/services/catalog.hpp>
#include <keel/services/membership.hpp>
#include <keel/services/offsets.hpp>
#include <keel/services/waiting.hpp>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace keel {

inline constexpr std::int32_t any_queue = -1;
inline constexpr std::int64_t max_invisible_ms = 7 * 24 * 3'600'000;

/// What gives nothing while any of its messages is out, except to the attempt that took them.
/// It then starts again from its first unacknowledged message.
enum class Order : std::uint8_t {
  none,
  by_queue,
  /// A queue's messages that have no group count as one group.
  by_message_group,
  /// The same, and a reply holds only one group.
  one_message_group,
};

inline bool is_fifo_topic(const TopicConfig& topic) { return has_type(topic, "FIFO"); }

struct PopRequest {
  std::string_view group;
  QueueName queue;
  std::int32_t max_messages = 32;
  /// How long the rest of the group does not see the messages, unless they are acknowledged.
  std::int64_t invisible_ms = 60'000;
  /// Null selects every message. What it refuses is kept for the other filters that the group has
  /// used in the last 2 minutes, and skipped if they refuse it too.
  const FilterExpression* filter = nullptr;
  /// A new group starts at the first message instead of following RocketMQ's rule.
  bool from_first = false;
  Order order = Order::none;
  std::string_view attempt_id = {};
  /// Whether the result may be deferred. `Popping::pop` always sets it.
  bool may_defer = false;
  /// The client acknowledges a message that fails with a retry count of 16, as Apache's Java POP
  /// consumer does. So it is never shown that count.
  bool client_gives_up = false;
  /// The pop shows what it would take, and takes nothing. With no filter, it then does not count
  /// as a use of the filter that selects everything.
  bool only_looks = false;
  /// For a lite group, whose pops take from the lite topics that this member subscribes to. They
  /// ignore the filter, and keep each lite topic in order. `Order::one_message_group` then means
  /// one lite topic in a reply.
  std::string_view client_id = {};
};

struct PopResult {
  std::int32_t delivered = 0;
  /// Part of each message's LeaseId.
  TimeMs taken_at = 0;
  /// Messages that the group has not yet been given.
  std::int64_t backlog = 0;
  WaitPoint wait_point = {};
  /// A worker is reading or filtering for this pop, which took nothing. Pop again after
  /// `wait_point`, even if the request is no long poll.
  bool is_deferred = false;
  /// Another pop has work to do: this one stopped early, or only looked.
  bool has_more = false;
};

/// One delivery of one message. Delivering it again, or changing its invisible time, makes it
/// stale.
struct LeaseId {
  std::int32_t queue_id = 0;
  QueueOffset offset = 0;
  TimeMs taken_at = 0;
};

struct Acknowledgement {
  std::string_view group;
  std::string_view topic;
  LeaseId lease;
  /// Acknowledgements of many clients share one call, so each names its own caller.
  const Caller* caller = nullptr;
};

enum class LeaseState : std::uint8_t {
  current,
  /// The message has a newer lease.
  replaced,
  /// The message has none: it was acknowledged, dead-lettered or reset.
  ended,
};

enum class LeaseChange : std::uint8_t {
  /// Its holder asks, and the old lease goes stale.
  replace,
  /// The gateway asks on behalf of its holder. Apache's brokers make a new lease all the same.
  extend,
  /// As `replace`, but the next delivery counts as the same attempt, unless this is the first. In a
  /// lite topic it also hides the other messages that are out.
  suspend,
  /// The message never reached its consumer, so this delivery is not counted.
  give_back,
};

/// Threading: any thread. What has returned survives the death of the process.
class Popping {
 public:
  /// Never waits. A queue's messages come in a row, by offset. One whose lease ran out comes again
  /// with a higher `reconsume_times`, or is dead-lettered once the group's retries are used up.
  /// After an error or a deferred result, drop what `sink` was given.
  virtual Result<PopResult> pop(const Caller& caller, PopRequest request, MessageSink sink) = 0;

  /// Gives the state in which it found each lease. Only a current one changes anything. Pass all
  /// that are at hand: they share one append.
  virtual std::vector<Result<LeaseState>> ack(std::span<const Acknowledgement> acks) = 0;

  /// Hides the message for so long from now, and gives the lease that then holds it. Fails with
  /// `too_late` if the lease is stale.
  virtual Result<LeaseId> hide(const Caller& caller, std::string_view group, std::string_view topic,
                               const LeaseId& lease, std::int64_t invisible_ms,
                               LeaseChange change) = 0;

  /// Moves the message to the group's dead-letter topic, if the lease is current.
  virtual void dead_letter(const Caller& caller, std::string_view group, std::string_view topic,
                           const LeaseId& lease, Done<Status> done) = 0;

  /// Gives the settings of a group that is about to pop from the topic. A group that is created on
  /// first use is created here, as FIFO if `is_fifo` says so or, without that, if the topic is.
  /// Without that, a parent of lite topics gets a lite group.
  virtual Result<GroupConfig> provide_group(const Caller& caller, std::string_view group,
                                            std::string_view topic,
                                            std::optional<bool> is_fifo) = 0;

  /// Counts as a use of the filter, for a member that has not popped with it lately.
  virtual Status subscribe(const Caller& caller, std::string_view group,
                           const Subscription& subscription) = 0;

 protected:
  ~Popping() = default;
};

}  // namespace keel
