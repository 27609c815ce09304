// Heartbeats, assignments and queue locks. remoting/description.hpp says how to read these structs.
#pragma once

#include "remoting/requests/consuming.hpp"

namespace keel::remoting::requests {

struct SubscriptionData {
  std::string_view topic = {};
  std::int64_t version = 0;
  std::string_view filter_type = {};
  std::string_view filter = {};
  // Clients disagree on these two, so Keel's broker goes by `filter` alone.
  std::vector<std::string_view> tags = {};
  std::vector<std::int32_t> tag_hashes = {};

  void members(auto visit) {
    visit.optional("topic", topic);
    visit.optional("subVersion", version);
    visit.optional("expressionType", filter_type);
    visit.optional("subString", filter);
    visit.write_only("tagsSet", tags);
    visit.write_only("codeSet", tag_hashes);
  }
};

struct ProducerData {
  std::string_view group = {};

  void members(auto visit) { visit.optional("groupName", group); }
};

struct ConsumerData {
  std::string_view group = {};
  std::string_view consume_type = {};
  std::string_view message_model = {};
  std::string_view start = {};
  std::vector<SubscriptionData> subscriptions = {};

  void members(auto visit) {
    visit.optional("groupName", group);
    visit.optional("consumeType", consume_type);
    visit.optional("messageModel", message_model);
    visit.optional("consumeFromWhere", start);
    visit.optional("subscriptionDataSet", subscriptions);
  }
};

struct Heartbeat {
  static constexpr RequestCode code = RequestCode::heartbeat;

  std::string_view client_id = {};
  std::vector<ProducerData> producers = {};
  std::vector<ConsumerData> consumers = {};

  void members(auto visit) {
    visit.optional("clientID", client_id);
    visit.optional("producerDataSet", producers);
    visit.optional("consumerDataSet", consumers);
  }
};

struct UnregisterClient {
  static constexpr RequestCode code = RequestCode::unregister_client;

  std::string_view client_id = {};
  std::string_view producer_group = {};
  std::string_view consumer_group = {};

  void fields(auto visit) {
    visit.write_only("clientID", client_id);
    visit.if_set("producerGroup", producer_group);
    visit.if_set("consumerGroup", consumer_group);
  }
};

struct CheckFilter {
  static constexpr RequestCode code = RequestCode::check_client_config;

  std::string_view client_id = {};
  std::string_view group = {};
  SubscriptionData subscription = {};

  void members(auto visit) {
    visit.write_only("clientId", client_id);
    visit.write_only("group", group);
    visit.optional("subscriptionData", subscription);
  }
};

struct ConsumerList {
  static constexpr RequestCode code = RequestCode::consumer_list;
  struct Reply {
    std::vector<std::string_view> client_ids = {};

    void members(auto visit) { visit.optional("consumerIdList", client_ids); }
  };

  std::string_view group = {};

  void fields(auto visit) { visit.required("consumerGroup", group); }
};

struct QueueAssignment {
  MessageQueue queue = {};
  /// "PULL" or "POP".
  std::string_view mode = {};

  void members(auto visit) {
    visit.optional("messageQueue", queue);
    visit.optional("mode", mode);
  }
};

struct QueryAssignment {
  static constexpr RequestCode code = RequestCode::query_assignment;
  struct Reply {
    /// If it is unset, the member keeps the queues that it has.
    std::optional<std::vector<QueueAssignment>> queues = {};

    void members(auto visit) { visit.if_set("messageQueueAssignments", queues); }
  };

  std::string_view topic = {};
  std::string_view group = {};
  std::string_view client_id = {};
  std::string_view allocator = {};
  std::string_view message_model = {};

  void members(auto visit) {
    visit.optional("topic", topic);
    visit.optional("consumerGroup", group);
    visit.optional("clientId", client_id);
    visit.optional("strategyName", allocator);
    visit.optional("messageModel", message_model);
  }
};

/// Locks queues, or unlocks them. Only the reply to a lock has a body.
struct LockQueues {
  struct Reply {
    std::vector<MessageQueue> granted = {};

    void members(auto visit) { visit.optional("lockOKMQSet", granted); }
  };

  RequestCode code = RequestCode::lock_queues;
  std::string_view group = {};
  std::string_view client_id = {};
  std::vector<MessageQueue> queues = {};

  void members(auto visit) {
    visit.optional("consumerGroup", group);
    visit.optional("clientId", client_id);
    visit.optional("mqSet", queues);
  }
};

}  // namespace keel::remoting::requests
