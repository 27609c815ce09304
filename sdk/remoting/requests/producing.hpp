// The requests that send messages and end transactions.
#pragma once

#include <keel/types.hpp>

#include "remoting/description.hpp"

namespace keel::remoting::requests {

struct SendReply {
  IfSet<"recallHandle"> recall_handle;
  Required<"msgId"> ids;  ///< One for each message, with commas between them.
  Required<"queueId", std::int32_t> queue_id;
  Required<"queueOffset", QueueOffset> offset;
  WriteOnly<"transactionId"> unique_key;
  WriteOnly<"MSG_REGION"> region = "DefaultRegion";
  WriteOnly<"TRACE_ON", bool> may_trace = true;
};

/// The request code decides whether the fields have long names or one-letter ones.
template <bool is_long>
struct BasicSend {
  using Reply = SendReply;

  RequestCode code = is_long ? RequestCode::send : RequestCode::send_v2;
  Optional<is_long ? "producerGroup" : "a"> producer_group;
  Required<is_long ? "topic" : "b"> topic;
  Optional<is_long ? "defaultTopic" : "c"> model_topic;  ///< If it is empty, no topic is created.
  Optional<is_long ? "defaultTopicQueueNums" : "d", std::int32_t> model_queues;
  Required<is_long ? "queueId" : "e", std::int32_t> queue_id;
  Optional<is_long ? "sysFlag" : "f", std::int32_t> system_flags;
  Required<is_long ? "bornTimestamp" : "g", TimeMs> born_time;
  Optional<is_long ? "flag" : "h", std::int32_t> flag;
  Optional<is_long ? "properties" : "i"> properties;
  Optional<is_long ? "reconsumeTimes" : "j", std::int32_t> reconsume_times;
  IfSet<is_long ? "maxReconsumeTimes" : "l", std::optional<std::int32_t>> max_retries;
  IfSet<is_long ? "batch" : "m", bool> is_batch;
  WriteOnlyIfSet<is_long ? "bname" : "n"> broker;
  IfSet<"keelFor"> forwarded_for;  ///< As in Outgoing.
  std::string_view body;
};
using Send = BasicSend<false>;
using SendWithLongNames = BasicSend<true>;

/// From a broker to the client that waits for this reply message.
struct PushReply {
  static constexpr RequestCode code = RequestCode::push_reply;
  SendWithLongNames message;
  WriteOnly<"bornHost"> born_host;
  WriteOnly<"storeHost"> store_host;
  WriteOnly<"storeTimestamp", TimeMs> store_time;
  std::string_view body;
};

struct EndTransaction {
  static constexpr RequestCode code = RequestCode::end_transaction;
  Required<"producerGroup"> producer_group;
  WriteOnlyIfSet<"topic"> topic;
  Required<"tranStateTableOffset", QueueOffset> offset;
  Required<"commitLogOffset", Position> position;
  IfSet<"onlyForTopic"> only_for_topic;  ///< Keel's own: the topic that a proxy's client may use.
  Required<"commitOrRollback", std::int32_t> decision;  ///< A `system_flag`.
  WriteOnly<"fromTransactionCheck", bool> answers_check;
  WriteOnly<"msgId"> unique_key;
  WriteOnlyIfSet<"transactionId"> transaction_id;
};

/// From a broker to a producer. The body is the half message.
struct CheckTransaction {
  static constexpr RequestCode code = RequestCode::check_transaction;
  Required<"tranStateTableOffset", QueueOffset> offset;
  Required<"commitLogOffset", Position> position;
  WriteOnly<"msgId"> unique_key;
  WriteOnly<"transactionId"> transaction_id;
  WriteOnly<"offsetMsgId"> id;
  WriteOnly<"topic"> topic;
  Optional<"bname"> broker;
  std::string_view body;
};

struct Recall {
  static constexpr RequestCode code = RequestCode::recall;
  Required<"topic"> topic;
  Required<"recallHandle"> handle;

  struct Reply {
    Optional<"msgId"> unique_key;
  };
};

}  // namespace keel::remoting::requests
