#pragma once

#include <algorithm>
#include <atomic>
#include <keel/services/popping.hpp>
#include <span>

#include "broker/groups/queue_locks.hpp"

namespace keel::broker {

/// Whether the topic is FIFO, and the group reads it in a way that lets one message of a message
/// group overtake another. `members` are the group's.
inline bool reads_out_of_order(const BrokerLog& log, const std::string& group,
                               const std::string& topic, std::span<const Member> members) {
  const auto state = log.read();
  const std::optional<GroupQueue> reader = state->find_reader(group, {topic, 0});
  if (!reader || !is_fifo_topic(state->topics.find(topic)->config)) return false;

  const auto popped =
      state->pop_filters.between({topic_reader(*reader)}, {topic_reader(*reader).next()});
  if (!popped.empty()) {
    return std::any_of(popped.begin(), popped.end(), [](const auto& row) {
      return std::atomic_ref{row.second.is_unordered}.load();
    });
  }
  // An application that pulls for itself decides the order, but an orderly listener takes locks.
  const auto listens = [&](const Member& member) {
    return member.role.style == ConsumerStyle::push && !member.role.broadcasting &&
           std::ranges::count(member.role.subscriptions, topic, &Subscription::topic) != 0;
  };
  return std::ranges::any_of(members, listens) &&
         !QueueLocks::holds_any(*state, reader->group, log.clock().now_ms());
}

}  // namespace keel::broker
