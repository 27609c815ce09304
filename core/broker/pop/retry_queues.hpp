// A pop also takes its topic's messages from the group's retry topic. A redrive puts them there,
// and so does a pulling consumer whose group then changes to POP.
#pragma once

#include <algorithm>
#include <keel/message.hpp>

#include "broker/state/queue_keys.hpp"
#include "common/broker_properties.hpp"
#include "common/limits.hpp"

namespace keel::broker {

/// On the wire, a queue of the retry topic has its id plus this, under the topic of the pop.
inline constexpr std::int32_t retry_queue_base = max_queues_per_topic;

/// The part of the group's retry topic that one pop reads.
struct RetryQueues {
  /// Zero if there is nothing to read.
  TopicId topic = 0;
  std::int32_t count = 0;
  /// A member pulls from the retry topic, so a pop takes only the messages that have leases.
  bool is_pulled = false;
};

/// Never zero. Whoever finds a message by it compares the name.
inline std::uint32_t origin_hash(std::string_view topic) { return std::max(crc32(topic), 1U); }

inline std::string_view origin_of(const Message& retried) {
  return find_property(retried.properties, property::retry_topic);
}

}  // namespace keel::broker
