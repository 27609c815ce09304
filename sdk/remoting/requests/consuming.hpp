// Pulls, pops, retries and offsets. remoting/description.hpp says how to read these structs.
#pragma once

#include <keel/types.hpp>

#include "remoting/description.hpp"

namespace keel::remoting::requests {

/// A queue, as a header or a JSON body names it.
struct MessageQueue {
  std::string_view topic = {};
  std::int32_t id = -1;
  std::string_view broker = {};

  void fields(auto visit) {
    visit.required("topic", topic);
    visit.required("queueId", id);
    visit.write_only_if_set("bname", broker);
  }

  void members(auto visit) {
    visit.optional("brokerName", broker);
    visit.optional("queueId", id);
    visit.optional("topic", topic);
  }
};

struct Pull {
  static constexpr RequestCode code = RequestCode::pull;
  /// Its body holds the messages.
  struct Reply {
    QueueOffset next = 0;
    QueueOffset queue_start = 0;
    QueueOffset queue_end = 0;

    void fields(auto visit) {
      visit.required("nextBeginOffset", next);
      visit.required("minOffset", queue_start);
      visit.required("maxOffset", queue_end);
      visit.write_only("suggestWhichBrokerId", 0);
    }
  };

  // The bits of `flags`.
  static constexpr std::int32_t commits = 1;
  static constexpr std::int32_t may_hold = 2;
  static constexpr std::int32_t has_own_filter = 4;
  static constexpr std::int32_t has_class_filter = 8;

  std::int32_t flags = 0;
  MessageQueue queue = {};
  std::string_view group = {};
  QueueOffset offset = 0;
  std::int32_t max_messages = 0;
  std::int32_t max_bytes = 0;
  QueueOffset commit_offset = -1;
  TimeMs hold_ms = 0;
  std::int64_t subscription_version = 0;
  std::string_view filter_type = "TAG";
  std::string_view filter = {};

  void fields(auto visit) {
    visit.required("sysFlag", flags);
    queue.fields(visit);
    visit.required("consumerGroup", group);
    visit.required("queueOffset", offset);
    visit.required("maxMsgNums", max_messages);
    visit.if_set("maxMsgBytes", max_bytes);
    visit.optional("commitOffset", commit_offset);
    visit.optional("suspendTimeoutMillis", hold_ms);
    visit.optional("subVersion", subscription_version);
    visit.optional("expressionType", filter_type);
    visit.optional("subscription", filter);
  }
};

/// What a receipt handle is built from. It is the reply to ChangeInvisibleTime.
struct LeaseTimes {
  TimeMs taken_at = 0;
  TimeMs invisible_ms = 0;
  std::int32_t revive_queue = 0;

  void fields(auto visit) {
    visit.required("popTime", taken_at);
    visit.required("invisibleTime", invisible_ms);
    visit.required("reviveQid", revive_queue);
  }
};

struct Pop {
  static constexpr RequestCode code = RequestCode::pop;
  /// Its body holds the messages. Each list has entries such as "0 queue number", joined by ";".
  struct Reply {
    LeaseTimes lease = {};
    std::int64_t backlog = 0;
    std::string_view first_offsets = {};
    std::string_view offsets = {};
    std::string_view delivery_counts = {};

    void fields(auto visit) {
      lease.fields(visit);
      visit.write_only("restNum", backlog);
      visit.optional("startOffsetInfo", first_offsets);
      visit.write_only("msgOffsetInfo", offsets);
      visit.if_set("orderCountInfo", delivery_counts);
    }
  };

  // The values of `start`.
  static constexpr std::int32_t from_first = 0;
  static constexpr std::int32_t from_last = 1;
  // The values of `order_by`.
  static constexpr std::string_view by_message_group = "messageGroup";
  static constexpr std::string_view one_message_group = "oneMessageGroup";

  MessageQueue queue = {};
  std::string_view group = {};
  std::int32_t max_messages = 0;
  TimeMs invisible_ms = 0;
  TimeMs hold_ms = 0;
  TimeMs born_time = 0;
  std::int32_t start = from_last;
  std::string_view filter_type = "TAG";
  std::string_view filter = {};
  bool is_ordered = false;
  /// Keel's own field, with which a proxy asks to lock less than a whole queue.
  std::string_view order_by = {};
  std::string_view attempt_id = {};

  void fields(auto visit) {
    queue.fields(visit);
    visit.required("consumerGroup", group);
    visit.required("maxMsgNums", max_messages);
    visit.required("invisibleTime", invisible_ms);
    visit.optional("pollTime", hold_ms);
    visit.write_only("bornTime", born_time);
    visit.optional("initMode", start);
    visit.optional("expType", filter_type);
    visit.optional("exp", filter);
    visit.if_set("order", is_ordered);
    visit.if_set("orderBy", order_by);
    visit.if_set("attemptId", attempt_id);
  }
};

struct Ack {
  static constexpr RequestCode code = RequestCode::ack;
  struct Reply {
    /// Keel's own field, which tells a proxy that the message has a newer lease.
    bool is_replaced = false;

    void fields(auto visit) { visit.if_set("replaced", is_replaced); }
  };

  MessageQueue queue = {};
  std::string_view handle = {};
  std::string_view group = {};
  QueueOffset offset = 0;

  void fields(auto visit) {
    queue.fields(visit);
    visit.required("extraInfo", handle);
    visit.required("consumerGroup", group);
    visit.required("offset", offset);
  }
};

struct ChangeInvisibleTime {
  static constexpr RequestCode code = RequestCode::change_invisible_time;
  using Reply = LeaseTimes;

  Ack message = {};
  TimeMs invisible_ms = 0;
  /// Keel's own field, with which a proxy renews a lease and keeps its client's handle valid.
  bool keeps_handle = false;

  void fields(auto visit) {
    visit.required("invisibleTime", invisible_ms);
    visit.if_set("keepHandle", keeps_handle);
    message.fields(visit);
  }
};

/// Asks the broker to deliver a failed message again, or to dead-letter it.
struct SendBack {
  static constexpr RequestCode code = RequestCode::send_back;

  // Two values of `delay_level`.
  static constexpr std::int32_t broker_chooses_delay = 0;
  static constexpr std::int32_t to_dead_letters = -1;

  std::string_view group = {};
  Position position = 0;
  std::int32_t delay_level = broker_chooses_delay;
  std::optional<std::int32_t> max_retries = {};
  /// Keel's own field. A proxy sets it to the topic that its client may consume.
  std::string_view only_for_topic = {};
  std::string_view origin_id = {};
  std::string_view origin_topic = {};

  void fields(auto visit) {
    visit.required("group", group);
    visit.required("offset", position);
    visit.required("delayLevel", delay_level);
    visit.if_set("maxReconsumeTimes", max_retries);
    visit.if_set("onlyForTopic", only_for_topic);
    visit.write_only_if_set("originMsgId", origin_id);
    visit.write_only_if_set("originTopic", origin_topic);
  }
};

struct OffsetReply {
  QueueOffset offset = 0;

  void fields(auto visit) { visit.required("offset", offset); }
};

/// Asks for a queue's first offset, or for its end.
struct QueueBound {
  using Reply = OffsetReply;

  RequestCode code = RequestCode::max_offset;
  MessageQueue queue = {};

  void fields(auto visit) { queue.fields(visit); }
};

struct SearchOffset {
  static constexpr RequestCode code = RequestCode::search_offset;
  using Reply = OffsetReply;

  MessageQueue queue = {};
  TimeMs time = 0;
  std::string_view boundary = {};

  void fields(auto visit) {
    queue.fields(visit);
    visit.required("timestamp", time);
    visit.if_set("boundaryType", boundary);
  }
};

struct QueryOffset {
  static constexpr RequestCode code = RequestCode::query_offset;
  using Reply = OffsetReply;

  std::string_view group = {};
  MessageQueue queue = {};
  /// Whether the broker may choose a start for a consumer group that has no offset.
  bool takes_any_start = true;
  /// Keel's own field: it may do so only if the group has a `start` setting.
  bool takes_group_start = false;

  void fields(auto visit) {
    visit.required("consumerGroup", group);
    queue.fields(visit);
    visit.optional("setZeroIfNotFound", takes_any_start);
    visit.if_set("keelGroupStart", takes_group_start);
  }
};

struct CommitOffset {
  static constexpr RequestCode code = RequestCode::commit_offset;

  std::string_view group = {};
  MessageQueue queue = {};
  QueueOffset next = 0;

  void fields(auto visit) {
    visit.required("consumerGroup", group);
    queue.fields(visit);
    visit.required("commitOffset", next);
  }
};

}  // namespace keel::remoting::requests
