#include "cluster/placement.hpp"

#include <algorithm>
#include <keel/message_group.hpp>

namespace keel::rpc {
namespace {

/// `choose` picks one of so many queues, which are the writable ones of the shares in a row.
Placement choose_queue(const RouteQueues& shares, bool only_up,
                       FunctionRef<std::int32_t(std::int32_t)> choose) {
  const auto queues_of = [only_up](const BrokerQueues& share) {
    return only_up && !share.is_up() ? 0 : share.writable;
  };
  std::int32_t total = 0;
  for (const BrokerQueues& share : shares) total += queues_of(share);
  std::int32_t index = choose(total);
  for (const BrokerQueues& share : shares) {
    const std::int32_t queues = queues_of(share);
    if (index < queues) return {&share, index};
    index -= queues;
  }
  return {};
}

}  // namespace

bool takes_type(const TopicConfig& topic, std::string_view type) {
  const auto declared = topic.attributes.find(message_type_attribute);
  if (declared == topic.attributes.end()) return type == "NORMAL";
  return declared->second == "MIXED" || declared->second == "UNSPECIFIED" ||
         declared->second == type;
}

Placement place_message(const RouteQueues& shares, std::string_view message_group,
                        std::uint32_t turn) {
  if (!message_group.empty()) {
    return choose_queue(shares, /*only_up=*/false, [&](std::int32_t queues) {
      return queue_of_message_group(message_group, queues);
    });
  }
  // Steps of the golden ratio are even, and far apart: a client's retry gets another broker group.
  const auto by_turn = [fraction = turn * 2'654'435'769U](std::int32_t queues) {
    return static_cast<std::int32_t>(std::int64_t{fraction} * queues >> 32);
  };
  const BrokerQueues* up = choose_queue(shares, /*only_up=*/true, by_turn).share;
  return {up != nullptr ? up : choose_queue(shares, /*only_up=*/false, by_turn).share};
}

}  // namespace keel::rpc
