// The keys and values of the broker's tables. The order of each `fields` list is part of the
// store's format.
#pragma once

#include <algorithm>
#include <compare>
#include <keel/services/assigning.hpp>
#include <keel/services/catalog.hpp>
#include <keel/types.hpp>
#include <limits>
#include <string>
#include <tuple>

#include "broker/state/codec.hpp"
#include "broker/state/queue_keys.hpp"

namespace keel::broker {

template <>
struct Stored<TopicConfig> {
  static auto fields(auto& c) {
    return std::tie(c.read_queues, c.write_queues, c.permissions, c.ordered, c.attributes);
  }
};

template <>
struct Stored<RetryPolicy> {
  static auto fields(auto& p) { return std::tie(p.delays_ms, p.multiplier); }
};

template <>
struct Stored<GroupConfig> {
  static auto fields(auto& c) {
    return std::tie(c.may_consume, c.may_broadcast, c.notify_members, c.ordered, c.retry_queues,
                    c.max_retries, c.start, c.allocator, c.retry_policy, c.attributes);
  }
};

/// A parked message's first offset in the parked queue. It stays its name when it is relocated
/// forward.
using ParkedId = QueueOffset;

/// No queue gets this far, and sums with an offset up to it cannot overflow.
inline constexpr QueueOffset max_offset = QueueOffset{1} << 62;

inline bool is_queue_count(std::int32_t count) {
  return count >= 0 && count <= max_queues_per_topic;
}

struct Topic {
  TopicId id = 0;
  /// The most queues that it ever had. Those past its present count keep their messages.
  std::int32_t widest = 0;
  TopicConfig config = {};
  /// Messages that were parked before this were purged, or were for an earlier topic of this name.
  ParkedId first_parked_id = 0;
  /// Where the log ended at its last purge. Zero if it has had none.
  Position purged_at = 0;

  std::int32_t queues() const { return std::max(config.read_queues, config.write_queues); }
  /// How many queues, from the first, the broker may put a message in by its own choice. They are
  /// the write queues that can also be read, and there is always one.
  std::int32_t queues_to_choose() const {
    return std::max(1, std::min(config.read_queues, config.write_queues));
  }
  bool is_sound() const {
    return is_queue_count(widest) && is_queue_count(config.read_queues) &&
           is_queue_count(config.write_queues);
  }
  std::size_t needed_fields() const { return purged_at == 0 ? 4 : 5; }
  static auto fields(auto& t) {
    return std::tie(t.id, t.widest, t.config, t.first_parked_id, t.purged_at);
  }
};

/// Where the broker has made a queue start, although the storage may hold earlier messages.
struct QueueStart {
  QueueOffset start = 0;
  /// The messages below this were removed on purpose, so no consumer group counts them as lost.
  QueueOffset purged_to = 0;

  bool is_sound() const { return purged_to >= 0 && purged_to <= start && start <= max_offset; }
  static auto fields(auto& s) { return std::tie(s.start, s.purged_to); }
};

/// It is remembered for as long as the log may hold its messages.
struct DeletedTopic {
  std::int32_t queues = 0;
  /// All of them lie before this.
  Position end = 0;
  /// The consumer group whose unfinished retries or dead letters went with it, if any did.
  GroupId unfinished_by = 0;

  bool is_sound() const { return is_queue_count(queues); }
  static auto fields(auto& t) { return std::tie(t.queues, t.end, t.unfinished_by); }
};

struct Group {
  GroupId id = 0;
  GroupConfig config = {};

  bool is_sound() const {
    return config.retry_policy.multiplier == 0 || config.retry_policy.delays_ms.size() == 2;
  }
  static auto fields(auto& g) { return std::tie(g.id, g.config); }
};

struct GroupQueue {
  GroupId group = 0;
  QueueKey queue = 0;

  /// The key after this one, to end a range with.
  GroupQueue next() const { return {group, queue + 1}; }

  auto operator<=>(const GroupQueue&) const = default;
  static auto fields(auto& k) { return std::tie(k.group, k.queue); }
};

/// A queue, and the epoch at whose start it may have come back shorter.
struct QueueEpoch {
  QueueKey queue = 0;
  Epoch epoch = 0;

  auto operator<=>(const QueueEpoch&) const = default;
  static auto fields(auto& k) { return std::tie(k.queue, k.epoch); }
};

struct LostTail {
  QueueOffset end = 0;
  /// These are only in the row of `changes_queue`, which stands for the loss as a whole. Only
  /// format 1 set the two ids.
  GroupId last_group = 0;
  TopicId last_topic = 0;
  TimeMs found_at = 0;

  static auto fields(auto& t) { return std::tie(t.end, t.last_group, t.last_topic, t.found_at); }
};

/// A group, or one broadcasting member of it.
struct OffsetHolder {
  GroupQueue reader = {};
  std::string client_id = {};

  auto operator<=>(const OffsetHolder&) const = default;
  static auto fields(auto& k) { return std::tie(k.reader, k.client_id); }
};

struct DueKey {
  TimeMs due = 0;
  ParkedId parked_id = 0;

  auto operator<=>(const DueKey&) const = default;
  static auto fields(auto& k) { return std::tie(k.due, k.parked_id); }
};

/// What a parked message takes of `max_pending_size`, and the topic that it will be delivered to.
/// Format 1 did not store this: with topic 0, only the message itself can tell.
struct PendingCharge {
  TopicId topic = 0;
  std::uint32_t bytes = 0;

  static auto fields(auto& c) { return std::tie(c.topic, c.bytes); }
};

/// For code that serves the tables of both timers and half messages.
constexpr ParkedId parked_id_of(DueKey key) { return key.parked_id; }
constexpr ParkedId parked_id_of(ParkedId key) { return key; }

struct Timer {
  /// Where the message is now, in the parked queue.
  QueueOffset place = 0;
  PendingCharge charge = {};

  static auto fields(auto& t) { return std::tie(t.place, t.charge); }
};

struct HalfMessage {
  QueueOffset place = 0;
  TimeMs next_check = 0;
  std::int32_t checks = 0;
  /// Format 1 did not store this. The message's store time then stands in for it.
  TimeMs parked_at = 0;
  PendingCharge charge = {};

  static auto fields(auto& h) {
    return std::tie(h.place, h.next_check, h.checks, h.parked_at, h.charge);
  }
};

struct LeasedMessage {
  GroupQueue reader = {};
  QueueOffset offset = 0;

  auto operator<=>(const LeasedMessage&) const = default;
  static auto fields(auto& k) { return std::tie(k.reader, k.offset); }
};

/// A hash of a message group; zero for none.
using OrderKey = std::uint32_t;

/// What a consumer group's filters make of a leased message. Each has the bit of its slot.
struct Verdicts {
  /// A filter with a higher serial has not seen the message, whatever its bit says.
  std::uint32_t newest_filter = 0;
  std::uint16_t selected = 0;
  std::uint16_t refused = 0;
  /// In a retry topic, a hash of the name of the topic that it came from. Otherwise zero.
  std::uint32_t origin = 0;

  bool operator==(const Verdicts&) const = default;
  static auto fields(auto& v) { return std::tie(v.newest_filter, v.selected, v.refused, v.origin); }
};

/// How far it is to the messages with the same order key that came just before and after this one
/// in its reply. Zero is none.
struct ReplyLinks {
  std::uint32_t before = 0;
  std::uint32_t after = 0;

  bool operator==(const ReplyLinks&) const = default;
  static auto fields(auto& l) { return std::tie(l.before, l.after); }
};

/// The state of a message that a pop has passed, and that is not finished. With no deliveries, it
/// waits for another filter, or for an earlier message with its order key.
struct Lease {
  /// A wall time, which only names the lease. See `lease_name`.
  TimeMs taken_at = 0;
  TimeMs visible_at = 0;
  std::int32_t deliveries = 0;
  /// A hash of the attempt id of an ordered pop; otherwise zero.
  std::uint32_t attempt = 0;
  OrderKey order_key = 0;
  // These two are stored at the end of the run's row.
  Verdicts verdicts = {};
  ReplyLinks links = {};

  /// It was acknowledged ahead of an earlier message, and comes again if that one does.
  bool is_acknowledged() const { return deliveries == 0 && links.before != 0; }

  bool operator==(const Lease&) const = default;

  static auto fields(auto& l) {
    return std::tie(l.taken_at, l.visible_at, l.deliveries, l.attempt, l.order_key);
  }
};

/// The name of a lease that is taken at `wall_time`. It differs from that of the lease before, even
/// within one millisecond, and follows the wall clock back when that has been set back.
constexpr TimeMs lease_name(TimeMs wall_time, TimeMs earlier_name) {
  constexpr TimeMs longest_lead_ms = 10'000;
  const bool is_close = earlier_name >= wall_time && earlier_name - wall_time < longest_lead_ms;
  return is_close ? earlier_name + 1 : wall_time;
}

/// Equal leases on consecutive offsets, as one pop makes them.
struct LeaseRun {
  static constexpr std::int32_t max_count = 1'024;

  Lease lease = {};
  /// Format 1 did not store this, and had a row for each message.
  std::int32_t count = 1;

  bool is_sound() const { return count >= 1 && count <= max_count; }

  std::size_t needed_fields() const {
    if (lease.links != ReplyLinks{}) return 4;
    return lease.verdicts != Verdicts{} ? 3 : 2;
  }
  static auto fields(auto& r) {
    return std::tie(r.lease, r.count, r.lease.verdicts, r.lease.links);
  }
};

struct LeaseEnd {
  GroupQueue reader = {};
  TimeMs visible_at = 0;
  QueueOffset offset = 0;

  auto operator<=>(const LeaseEnd&) const = default;
  static auto fields(auto& k) { return std::tie(k.reader, k.visible_at, k.offset); }
};

// These two serve all the tables whose keys start with a consumer group and a queue.

GroupQueue reader_of(const auto& key) {
  if constexpr (requires { key.reader; }) {
    return key.reader;
  } else {
    return key;
  }
}

/// The lowest key that a reader can have in the table.
template <typename Table>
typename Table::Key first_key_of(GroupQueue reader) {
  typename Table::Key key{reader};
  if constexpr (requires { key.visible_at; }) key.visible_at = std::numeric_limits<TimeMs>::min();
  return key;
}

struct QueueLock {
  std::string client_id = {};
  TimeMs expires = 0;
  /// Where the append that gave this client the lock starts. Renewals keep it.
  Position granted_at = 0;
  /// To whom the client id belongs. Empty if there were no users.
  std::string user = {};

  static auto fields(auto& l) { return std::tie(l.client_id, l.expires, l.granted_at, l.user); }
};

struct NamePair {
  std::string first = {};
  std::string second = {};

  auto operator<=>(const NamePair&) const = default;
  static auto fields(auto& k) { return std::tie(k.first, k.second); }
};

template <>
struct Stored<RequestMode> {
  static auto fields(auto& m) { return std::tie(m.pop, m.shared_members); }
};

/// The value in a table that only puts keys in order.
struct NoValue {
  static auto fields(auto& /*nothing*/) { return std::tie(); }
};

/// A step of the wall clock. A skew is the wall time less the log time.
struct ClockStep {
  TimeMs skew_before = 0;
  TimeMs skew = 0;

  static auto fields(auto& s) { return std::tie(s.skew_before, s.skew); }
};

/// The messages of one queue that retention deleted before a consumer group had finished them.
struct ExpiredUnread {
  /// Each offset below this has been counted, or came before the group.
  QueueOffset counted_to = 0;
  std::int64_t messages = 0;
  TimeMs last_at = 0;

  static auto fields(auto& e) { return std::tie(e.counted_to, e.messages, e.last_at); }
};

struct FormatVersion {
  static constexpr std::uint32_t current = 2;

  std::uint32_t number = current;

  bool is_sound() const { return number <= current; }

  static auto fields(auto& f) { return std::tie(f.number); }
};

enum class StateCounter : std::uint8_t {
  epoch = 1,
  last_topic_id,
  last_group_id,
  pending_bytes,
  has_reader_rows,
  /// No queue lock ends before this time, whatever its row says.
  locks_extended_until,
  last_pop_filter = 28,
  /// The bits of `permission` that an operator has taken from the whole broker.
  withheld_permissions,
  last_lite_serial,
  /// When `withheld_permissions` last changed, on the log clock.
  permissions_changed_at,
  /// Grows whenever a topic gains, changes or loses a retention of its own.
  retention_changes,
  /// Grows whenever archived messages may have gone before their time.
  archive_removals,
};

}  // namespace keel::broker
