// The requests by which clients join groups, and learn and lock their queues.
#pragma once

#include "remoting/description.hpp"

namespace keel::remoting::requests {

struct MessageQueue {
  JsonField<"brokerName"> broker;
  JsonField<"queueId", std::int32_t> id = -1;
  JsonField<"topic"> topic;
};

struct SubscriptionData {
  JsonField<"topic"> topic;
  JsonField<"subVersion", std::int64_t> version;
  JsonField<"expressionType"> filter_type;
  JsonField<"subString"> filter;
  // Clients disagree on these two, so Keel's broker goes by `filter` alone.
  WriteOnlyJsonField<"tagsSet", std::vector<std::string_view>> tags;
  WriteOnlyJsonField<"codeSet", std::vector<std::int32_t>> tag_hashes;
};

struct ProducerData {
  JsonField<"groupName"> group;
};

struct ConsumerData {
  JsonField<"groupName"> group;
  JsonField<"consumeType"> consume_type;
  JsonField<"messageModel"> message_model;
  JsonField<"consumeFromWhere"> start;
  JsonField<"subscriptionDataSet", std::vector<SubscriptionData>> subscriptions;
};

struct Heartbeat {
  static constexpr RequestCode code = RequestCode::heartbeat;
  JsonField<"clientID"> client_id;
  JsonField<"producerDataSet", std::vector<ProducerData>> producers;
  JsonField<"consumerDataSet", std::vector<ConsumerData>> consumers;
};

struct UnregisterClient {
  static constexpr RequestCode code = RequestCode::unregister_client;
  WriteOnly<"clientID"> client_id;
  IfSet<"producerGroup"> producer_group;
  IfSet<"consumerGroup"> consumer_group;
};

struct CheckFilter {
  static constexpr RequestCode code = RequestCode::check_client_config;
  WriteOnlyJsonField<"clientId"> client_id;
  WriteOnlyJsonField<"group"> group;
  JsonField<"subscriptionData", SubscriptionData> subscription;
};

struct ConsumerList {
  static constexpr RequestCode code = RequestCode::consumer_list;
  Required<"consumerGroup"> group;

  struct Reply {
    JsonField<"consumerIdList", std::vector<std::string_view>> client_ids;
  };
};

struct QueueAssignment {
  JsonField<"messageQueue", MessageQueue> queue;
  JsonField<"mode"> mode;  ///< "PULL" or "POP".
};

struct QueryAssignment {
  static constexpr RequestCode code = RequestCode::query_assignment;
  JsonField<"topic"> topic;
  JsonField<"consumerGroup"> group;
  JsonField<"clientId"> client_id;
  JsonField<"strategyName"> allocator;
  JsonField<"messageModel"> message_model;

  /// Without `queues`, the member keeps those that it has.
  struct Reply {
    JsonField<"messageQueueAssignments", std::optional<std::vector<QueueAssignment>>> queues;
  };
};

/// Locks queues, or unlocks them. Only the reply to a lock has a body.
struct LockQueues {
  JsonField<"consumerGroup"> group;
  JsonField<"clientId"> client_id;
  JsonField<"mqSet", std::vector<MessageQueue>> queues;
  RequestCode code = RequestCode::lock_queues;

  struct Reply {
    JsonField<"lockOKMQSet", std::vector<MessageQueue>> granted;
  };
};

}  // namespace keel::remoting::requests
