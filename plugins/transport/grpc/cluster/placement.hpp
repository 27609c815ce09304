// A topic's queues in all of its broker groups, and which of them a call goes to.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/master.hpp"

namespace keel::rpc {

/// The error says why there is none.
using FoundMaster = Result<std::shared_ptr<Master>>;

/// One broker group's part of a topic.
struct BrokerQueues {
  std::string broker;
  FoundMaster master;
  std::int32_t queues = 0;
  /// How many of them, from the first, may be read and written.
  std::int32_t readable = 0;
  std::int32_t writable = 0;

  bool is_up() const { return master && (*master)->is_up(); }
};

/// Sorted by broker name, and never empty.
using RouteQueues = std::vector<BrokerQueues>;

/// Over gRPC, as in RocketMQ, a topic with no type takes normal messages.
bool takes_type(const TopicConfig& topic, std::string_view type);

struct Placement {
  const BrokerQueues* share = nullptr;
  std::int32_t queue_id = any_queue;
};

/// Where a message goes; no share if nothing may be written. A message group has one queue among
/// all, even while that is down. Other messages take turns among the broker groups that are up.
Placement place_message(const RouteQueues& shares, std::string_view message_group,
                        std::uint32_t turn);

}  // namespace keel::rpc
