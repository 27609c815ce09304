// Sending, and ending transactions. remoting/description.hpp says how to read these structs.
#pragma once

#include <keel/types.hpp>

#include "remoting/description.hpp"

namespace keel::remoting::requests {

struct SendReply {
  std::string_view recall_handle = {};
  /// One for each message, with commas between them.
  std::string_view ids = {};
  std::int32_t queue_id = 0;
  QueueOffset offset = 0;
  std::string_view unique_key = {};

  void fields(auto visit) {
    visit.if_set("recallHandle", recall_handle);
    visit.required("msgId", ids);
    visit.required("queueId", queue_id);
    visit.required("queueOffset", offset);
    visit.write_only("transactionId", unique_key);
    visit.write_only("MSG_REGION", "DefaultRegion");
    visit.write_only("TRACE_ON", true);
  }
};

/// The request code decides whether the fields have long names or one-letter ones.
template <bool has_long_names>
struct BasicSend {
  using Reply = SendReply;

  RequestCode code = has_long_names ? RequestCode::send : RequestCode::send_v2;
  std::string_view producer_group = {};
  std::string_view topic = {};
  /// The topic whose settings a new topic gets. If it is empty, no topic is created.
  std::string_view model_topic = {};
  std::int32_t model_queues = 0;
  std::int32_t queue_id = 0;
  std::int32_t system_flags = 0;
  TimeMs born_time = 0;
  std::int32_t flag = 0;
  std::string_view properties = {};
  std::int32_t reconsume_times = 0;
  std::optional<std::int32_t> max_retries = {};
  bool is_batch = false;
  std::string_view broker = {};
  std::string_view body = {};

  [[gnu::always_inline]] void fields(auto visit) {
    visit.optional(has_long_names ? "producerGroup" : "a", producer_group);
    visit.required(has_long_names ? "topic" : "b", topic);
    visit.optional(has_long_names ? "defaultTopic" : "c", model_topic);
    visit.optional(has_long_names ? "defaultTopicQueueNums" : "d", model_queues);
    visit.required(has_long_names ? "queueId" : "e", queue_id);
    visit.optional(has_long_names ? "sysFlag" : "f", system_flags);
    visit.required(has_long_names ? "bornTimestamp" : "g", born_time);
    visit.optional(has_long_names ? "flag" : "h", flag);
    visit.optional(has_long_names ? "properties" : "i", properties);
    visit.if_set(has_long_names ? "reconsumeTimes" : "j", reconsume_times);
    visit.if_set(has_long_names ? "maxReconsumeTimes" : "l", max_retries);
    visit.optional(has_long_names ? "batch" : "m", is_batch);
    visit.write_only_if_set(has_long_names ? "bname" : "n", broker);
  }
};
using Send = BasicSend<false>;
using SendWithLongNames = BasicSend<true>;

struct EndTransaction {
  static constexpr RequestCode code = RequestCode::end_transaction;

  std::string_view producer_group = {};
  std::string_view topic = {};
  QueueOffset offset = 0;
  Position position = 0;
  /// Keel's own field. A proxy sets it to the topic that its client may publish to.
  std::string_view only_for_topic = {};
  /// A `system_flag`: committed, rolled back, or neither if the producer does not know yet.
  std::int32_t decision = 0;
  bool answers_check = false;
  std::string_view unique_key = {};

  void fields(auto visit) {
    visit.required("producerGroup", producer_group);
    visit.write_only_if_set("topic", topic);
    visit.required("tranStateTableOffset", offset);
    visit.required("commitLogOffset", position);
    visit.if_set("onlyForTopic", only_for_topic);
    visit.required("commitOrRollback", decision);
    visit.write_only("fromTransactionCheck", answers_check);
    visit.write_only("msgId", unique_key);
    visit.write_only_if_set("transactionId", unique_key);
  }
};

/// From a broker to a producer. The body is the half message.
struct CheckTransaction {
  static constexpr RequestCode code = RequestCode::check_transaction;

  QueueOffset offset = 0;
  Position position = 0;
  std::string_view unique_key = {};
  std::string_view id = {};
  std::string_view topic = {};
  std::string_view broker = {};
  std::string_view body = {};

  void fields(auto visit) {
    visit.required("tranStateTableOffset", offset);
    visit.required("commitLogOffset", position);
    visit.write_only("msgId", unique_key);
    visit.write_only("transactionId", unique_key);
    visit.write_only("offsetMsgId", id);
    visit.write_only("topic", topic);
    visit.optional("bname", broker);
  }
};

struct Recall {
  static constexpr RequestCode code = RequestCode::recall;
  struct Reply {
    std::string_view unique_key = {};

    void fields(auto visit) { visit.optional("msgId", unique_key); }
  };

  std::string_view topic = {};
  std::string_view handle = {};

  void fields(auto visit) {
    visit.required("topic", topic);
    visit.required("recallHandle", handle);
  }
};

}  // namespace keel::remoting::requests
