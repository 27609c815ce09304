#include "gateway/placement.hpp"

#include <algorithm>
#include <keel/message_group.hpp>

namespace keel::gateway {
namespace {

/// `choose` picks one of so many queues, which are the writable ones of the broker groups in a row.
Placement choose_queue(const RouteQueues& route, bool only_up,
                       FunctionRef<std::int32_t(std::int32_t)> choose) {
  const auto queues_of = [only_up](const BrokerQueues& part) {
    return only_up && !part.is_up() ? 0 : part.writable;
  };
  std::int32_t total = 0;
  for (const BrokerQueues& part : route) total += queues_of(part);
  std::int32_t index = choose(total);
  for (const BrokerQueues& part : route) {
    const std::int32_t queues = queues_of(part);
    if (index < queues) return {&part, index};
    index -= queues;
  }
  return {};
}

}  // namespace

Placement place_message(const RouteQueues& route, std::string_view message_group,
                        std::uint32_t turn) {
  if (!message_group.empty()) {
    return choose_queue(route, /*only_up=*/false, [&](std::int32_t queues) {
      return queue_of_message_group(message_group, queues);
    });
  }
  // Steps of the golden ratio are even, and far apart: a client's retry gets another broker group.
  const auto by_turn = [fraction = turn * 2'654'435'769U](std::int32_t queues) {
    return static_cast<std::int32_t>(std::int64_t{fraction} * queues >> 32);
  };
  const BrokerQueues* up = choose_queue(route, /*only_up=*/true, by_turn).part;
  return {up != nullptr ? up : choose_queue(route, /*only_up=*/false, by_turn).part};
}

}  // namespace keel::gateway
