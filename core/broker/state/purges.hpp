// What a purge has removed.
#pragma once

#include <keel/names.hpp>

#include "broker/state/lite_index.hpp"
#include "broker/state/state.hpp"
#include "common/broker_properties.hpp"

namespace keel::broker {

/// The first offset that no purge has removed, in a queue of the storage or in a lite topic.
inline QueueOffset purged_to(const State& state, QueueKey queue) {
  const auto of_stored = [&](QueueKey stored) { return state.queue_starts.get(stored).purged_to; };
  if (!is_lite_queue(queue)) return of_stored(queue);
  return state.queue_starts.size() == 0 ? 0 : first_lite_offset_from(state, queue, of_stored);
}

/// Whether the message was stored or parked before a purge of its topic. A retry also goes with a
/// purge of the topic that it came from. A dead letter stays, since an operator decides about it.
inline bool is_purged(const State& state, const Message& message) {
  const auto came_before_purge_of = [&](std::string_view name) {
    const Topic* topic = state.topics.find(name);
    return topic != nullptr && message.position < topic->purged_at;
  };
  return came_before_purge_of(message.topic) ||
         (message.topic.starts_with(retry_prefix) &&
          came_before_purge_of(find_property(message.properties, property::retry_topic)));
}

}  // namespace keel::broker
