// Which queue of a topic a message goes to.
#pragma once

#include <keel/services/gateway.hpp>
#include <string_view>
#include <vector>

namespace keel::gateway {

/// Sorted by broker name, and never empty.
using RouteQueues = std::vector<BrokerQueues>;

struct Placement {
  const BrokerQueues* part = nullptr;
  std::int32_t queue_id = any_queue;
};

/// Where a message goes; no broker group if nothing may be written. A message group has one queue
/// among all, even while that is down. Other messages take turns among the broker groups that are
/// up.
Placement place_message(const RouteQueues& route, std::string_view message_group,
                        std::uint32_t turn);

}  // namespace keel::gateway
