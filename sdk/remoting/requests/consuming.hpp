// The requests that pull, pop, acknowledge and retry messages, and that read and commit offsets.
#pragma once

#include <limits>

#include <keel/types.hpp>

#include "remoting/description.hpp"

namespace keel::remoting::requests {

struct QueueFields {
  Required<"topic"> topic;
  Required<"queueId", std::int32_t> id;
  WriteOnlyIfSet<"bname"> broker;
};

struct Pull {
  static constexpr RequestCode code = RequestCode::pull;
  enum Flag : std::int32_t { commits = 1, may_hold = 2, has_own_filter = 4, has_class_filter = 8 };
  Required<"sysFlag", std::int32_t> flags;
  QueueFields queue;
  Required<"consumerGroup"> group;
  Required<"queueOffset", QueueOffset> offset;
  Required<"maxMsgNums", std::int32_t> max_messages;
  IfSet<"maxMsgBytes", std::int32_t> max_bytes;
  Optional<"commitOffset", QueueOffset> commit_offset = -1;
  Optional<"suspendTimeoutMillis", TimeMs> hold_ms;
  Optional<"subVersion", std::int64_t> subscription_version;
  Optional<"expressionType"> filter_type = "TAG";
  Optional<"subscription"> filter;
  /// Keel's own: the client wants as many messages as it asks for.
  IfSet<"keelUncapped", bool> is_uncapped;

  /// Its body holds the messages.
  struct Reply {
    Required<"nextBeginOffset", QueueOffset> next;
    Required<"minOffset", QueueOffset> queue_start;
    Required<"maxOffset", QueueOffset> queue_end;
    WriteOnly<"suggestWhichBrokerId", std::int64_t> suggested_replica;
    /// Keel's own, for the tools' group, whose readers the broker does not keep track of.
    IfSet<"keelTopicId", std::int64_t> topic_id;
  };
};

/// What a client builds a receipt handle from.
struct LeaseTimes {
  Required<"popTime", TimeMs> taken_at;
  Required<"invisibleTime", TimeMs> invisible_ms;
  Required<"reviveQid", std::int32_t> revive_queue;
};

struct Pop {
  static constexpr RequestCode code = RequestCode::pop;
  enum Start : std::int32_t { from_first = 0, from_last = 1 };
  static constexpr std::string_view by_message_group = "messageGroup";
  static constexpr std::string_view one_message_group = "oneMessageGroup";
  QueueFields queue;
  Required<"consumerGroup"> group;
  Required<"maxMsgNums", std::int32_t> max_messages;
  Required<"invisibleTime", TimeMs> invisible_ms;
  Optional<"pollTime", TimeMs> hold_ms;
  WriteOnly<"bornTime", TimeMs> born_time;
  Optional<"initMode", std::int32_t> start = from_last;
  Optional<"expType"> filter_type = "TAG";
  Optional<"exp"> filter;
  IfSet<"order", bool> is_ordered;
  IfSet<"orderBy"> order_by;  ///< Keel's own, with which a proxy locks less than a whole queue.
  IfSet<"attemptId"> attempt_id;
  /// Keel's own: the client acknowledges no message for having failed too often, as Java's does.
  IfSet<"keelAllRetries", bool> takes_all_retries;
  IfSet<"keelLiteClient"> lite_client_id;  ///< Keel's own: the member of a lite group that asks.

  /// Its body holds the messages. Each list has entries such as "0 queue number", joined by ";".
  struct Reply {
    LeaseTimes lease;
    WriteOnly<"restNum", std::int64_t> backlog;
    Optional<"startOffsetInfo"> first_offsets;
    WriteOnly<"msgOffsetInfo"> offsets;
    IfSet<"orderCountInfo"> delivery_counts;
  };
};

/// Shows what a pop would give.
struct Peek {
  static constexpr RequestCode code = RequestCode::peek;
  QueueFields queue;
  Required<"consumerGroup"> group;
  Required<"maxMsgNums", std::int32_t> max_messages;

  struct Reply {
    /// With the messages that it shows.
    WriteOnly<"restNum", std::int64_t> backlog;
    LeaseTimes none = {};
  };
};

/// A long poll that asks whether a pop would find something.
struct Notification {
  static constexpr RequestCode code = RequestCode::notification;
  QueueFields queue;
  Required<"consumerGroup"> group;
  Optional<"pollTime", TimeMs> hold_ms;
  Optional<"order", bool> is_ordered;
  Optional<"attemptId"> attempt_id;
  Optional<"expType"> filter_type = "TAG";
  Optional<"exp"> filter;

  struct Reply {
    WriteOnly<"hasMsg", bool> has_messages;
    WriteOnly<"pollingFull", bool> is_full = false;
  };
};

/// Keel's own, with which a proxy passes on one of a consumer's subscriptions.
struct Subscribe {
  static constexpr RequestCode code = RequestCode::keel_subscribe;
  Required<"consumerGroup"> group;
  Required<"topic"> topic;
  Optional<"expType"> filter_type = "TAG";
  Optional<"exp"> filter;
  /// For a group that this creates. Without it, the topic's type decides.
  IfSet<"fifo", std::optional<bool>> is_fifo;
};

struct Ack {
  static constexpr RequestCode code = RequestCode::ack;
  QueueFields queue;
  Required<"extraInfo"> handle;
  Required<"consumerGroup"> group;
  Required<"offset", QueueOffset> offset;

  struct Reply {
    IfSet<"replaced", bool> is_replaced;  ///< Keel's own: the message has a newer lease.
  };
};

struct ChangeInvisibleTime {
  static constexpr RequestCode code = RequestCode::change_invisible_time;
  using Reply = LeaseTimes;
  Ack message;
  Required<"invisibleTime", TimeMs> invisible_ms;
  IfSet<"keepHandle", bool> keeps_handle;  ///< Keel's own, with which a proxy renews a lease.
  IfSet<"suspend", bool> suspends;
  IfSet<"keelUndelivered", bool> is_undelivered;  ///< Keel's own: it never reached its consumer.
};

/// Keel's own: copies a popped message to the dead letters and ends its lease, in one step.
struct DeadLetter {
  static constexpr RequestCode code = RequestCode::keel_dead_letter;
  Ack message;
};

/// Asks the broker to deliver a failed message again, or to dead-letter it.
struct SendBack {
  static constexpr RequestCode code = RequestCode::send_back;
  enum Level : std::int32_t { to_dead_letters = -1, broker_chooses_delay = 0, shortest_delay = 1 };
  Required<"group"> group;
  Required<"offset", Position> position;
  Required<"delayLevel", std::int32_t> delay_level;
  IfSet<"maxReconsumeTimes", std::optional<std::int32_t>> max_retries;
  IfSet<"onlyForTopic"> only_for_topic;  ///< Keel's own: the topic that a proxy's client may use.
  WriteOnlyIfSet<"originMsgId"> origin_id;
  WriteOnlyIfSet<"originTopic"> origin_topic;
};

/// Keel's own: redrives some of the dead letters from `from` up to `end`. With the code
/// `keel_discard` it discards them, and the reply counts those as redriven.
struct Redrive {
  RequestCode code = RequestCode::keel_redrive;
  Required<"consumerGroup"> group;
  Required<"queueId", std::int32_t> queue_id;
  Optional<"from", QueueOffset> from;
  Optional<"end", QueueOffset> end = std::numeric_limits<QueueOffset>::max();
  IfSet<"toTopic", bool> to_topic;
  /// If set, only these: an offset and a position for each, with a space after every number.
  std::string_view body = {};

  struct Reply {
    Required<"next", QueueOffset> next;
    Required<"redriven", std::int64_t> redriven;
    Required<"refused", std::int64_t> refused;
    /// Why the first of those was refused.
    std::string_view body;
  };
};

/// Keel's own: asks which offsets of a queue of dead letters have been redriven.
struct Redriven {
  static constexpr RequestCode code = RequestCode::keel_redriven;
  Required<"consumerGroup"> group;
  Required<"queueId", std::int32_t> queue_id;

  struct Range {
    JsonField<"first", QueueOffset> first;
    JsonField<"end", QueueOffset> end;
  };
  struct Reply {
    JsonField<"ranges", std::vector<Range>> ranges;
  };
};

/// The reply to QueueBound, SearchOffset and QueryOffset.
struct OffsetReply {
  Required<"offset", QueueOffset> offset;
};

/// Asks for a queue's end, its first offset, or the time of its first message.
struct QueueBound {
  RequestCode code = RequestCode::max_offset;
  QueueFields queue;
};

struct SearchOffset {
  static constexpr RequestCode code = RequestCode::search_offset;
  QueueFields queue;
  Required<"timestamp", TimeMs> time;
  IfSet<"boundaryType"> boundary;
};

struct QueryOffset {
  static constexpr RequestCode code = RequestCode::query_offset;
  Required<"consumerGroup"> group;
  QueueFields queue;
  // For a consumer group with no offset, the broker may guess a start as RocketMQ does, or use
  // only the group's `start` setting. The second field is Keel's own.
  Optional<"setZeroIfNotFound", bool> takes_any_start = true;
  IfSet<"keelGroupStart", bool> takes_group_start;
};

struct CommitOffset {
  static constexpr RequestCode code = RequestCode::commit_offset;
  Required<"consumerGroup"> group;
  QueueFields queue;
  Required<"commitOffset", QueueOffset> next;
};

}  // namespace keel::remoting::requests
