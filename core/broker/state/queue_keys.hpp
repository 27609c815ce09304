// How the broker names its queues, tags and keys to the storage. All of it is part of the store's
// format.
#pragma once

#include <libdeflate.h>

#include <cstdint>
#include <keel/storage.hpp>
#include <string_view>

#include "common/limits.hpp"

namespace keel::broker {

/// Neither is ever reused, so nothing of an old topic or group can stick to a new one.
using TopicId = std::uint32_t;
using GroupId = std::uint32_t;

constexpr QueueKey queue_key(TopicId topic, std::int32_t queue_id) {
  return QueueKey{topic} << 32 | static_cast<std::uint32_t>(queue_id);
}
constexpr TopicId topic_of(QueueKey queue) { return static_cast<TopicId>(queue >> 32); }
constexpr std::int32_t queue_id_of(QueueKey queue) { return static_cast<std::int32_t>(queue); }

// Topic 0 is the broker's own. With its state in queues of their own, recovery reads no message.
inline constexpr QueueKey changes_queue = queue_key(0, 0);
inline constexpr QueueKey snapshots_queue = queue_key(0, 1);
/// Delayed, half and retried messages, until they move to their own queues.
inline constexpr QueueKey parked_queue = queue_key(0, 2);

/// What waits for any queue of a topic waits for this.
constexpr QueueKey whole_topic(TopicId topic) { return queue_key(topic, -1); }
/// What waits for a worker to read or filter waits for one of these.
constexpr QueueKey worker_slot(std::int32_t slot) { return queue_key(0, -2 - slot); }

inline std::uint32_t crc32(std::string_view bytes) {
  return libdeflate_crc32(0, bytes.data(), bytes.size());
}

// Hashes only narrow a search. Whoever finds a record by one compares the text.
inline std::int32_t tag_hash(std::string_view tag) { return static_cast<std::int32_t>(crc32(tag)); }
/// Gives the hash that the same key has in another topic.
constexpr std::uint64_t key_hash_in(TopicId topic, std::uint64_t hash) {
  return std::uint64_t{topic} << 32 | static_cast<std::uint32_t>(hash);
}

inline std::uint64_t key_hash(TopicId topic, std::string_view key) {
  return key_hash_in(topic, crc32(key));
}

}  // namespace keel::broker
