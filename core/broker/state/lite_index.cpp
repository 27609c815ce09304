#include "broker/state/lite_index.hpp"

#include <keel/names.hpp>

#include "common/lite_rules.hpp"

namespace keel::broker {
namespace {

QueueKey parent_queue(QueueKey lite_queue, const LitePlaces& places) {
  return queue_key(topic_of(lite_queue), places.queue_id);
}

}  // namespace

std::optional<QueueKey> find_lite_queue(const State& state, TopicId parent, std::string_view name) {
  const auto& by_hash = state.lite_topics.index().by_hash;
  const std::uint64_t hash = key_hash(parent, name);
  for (auto entry = by_hash.lower_bound({hash, 0}); entry != by_hash.end() && entry->first == hash;
       ++entry) {
    if (*state.lite_topics.find(entry->second) == name) return entry->second;
  }
  return std::nullopt;
}

QueueOffset lite_end(const State& state, QueueKey queue) {
  const auto after = state.lite_places.from({queue + 1, 0});
  if (after == state.lite_places.begin()) return 0;
  const auto& [first, places] = *std::prev(after);
  return first.queue == queue ? first.offset + places.count() : 0;
}

QueueOffset first_lite_offset_from(const State& state, QueueKey queue, ParentOffsets offsets) {
  QueueOffset found = 0;
  for (auto row = state.lite_places.from({queue, 0});
       row != state.lite_places.end() && row->first.queue == queue; ++row) {
    const auto& [first, places] = *row;
    const QueueOffset earlier = places.count_below(offsets(parent_queue(queue, places)));
    found = first.offset + earlier;
    if (earlier < places.count()) break;
  }
  return found;
}

QueueOffset lite_end_before(const State& state, QueueKey queue, ParentOffsets offsets) {
  QueueOffset found = 0;
  for (auto row = state.lite_places.from({queue + 1, 0}); row != state.lite_places.begin();) {
    const auto& [first, places] = *--row;
    if (first.queue != queue) break;
    found = first.offset + places.count_below(offsets(parent_queue(queue, places)));
    if (found > first.offset) break;
  }
  return found;
}

std::optional<ParentPlace> parent_place(const State& state, QueueKey queue, QueueOffset from) {
  auto row = state.lite_places.from({queue, from + 1});
  if (row != state.lite_places.begin() && std::prev(row)->first.queue == queue) --row;
  for (; row != state.lite_places.end() && row->first.queue == queue; ++row) {
    const auto& [first, places] = *row;
    const QueueOffset index = std::max<QueueOffset>(from - first.offset, 0);
    if (index >= places.count()) continue;
    return ParentPlace{first.offset + index, parent_queue(queue, places), places.at(index)};
  }
  return std::nullopt;
}

std::optional<QueueOffset> lite_offset_of(const State& state, QueueKey queue, QueueKey parent_queue,
                                          QueueOffset parent_offset) {
  for (const auto& [first, places] : lite_places_of(state, queue)) {
    if (places.queue_id != queue_id_of(parent_queue)) continue;
    const QueueOffset index = places.count_below(parent_offset);
    if (index < places.count() && places.at(index) == parent_offset) return first.offset + index;
  }
  return std::nullopt;
}

LiteReading lite_reading(const State& state, GroupId group, TopicId topic) {
  const std::string* group_name = state.groups.index().find(group);
  const std::string* topic_name = state.topics.index().find(topic);
  if (group_name == nullptr || topic_name == nullptr) return LiteReading::none;
  const GroupConfig& config = state.groups.find(*group_name)->config;
  const std::string_view parent = lite_parent(config);
  if (parent == *topic_name)
    return is_wildcard(config) ? LiteReading::all : LiteReading::subscribed;
  if (parent.empty()) return LiteReading::none;
  if (*topic_name == retry_topic(*group_name)) return LiteReading::all;
  // In an earlier parent too, only its offsets in the lite topics tell what it has finished.
  const GroupQueue first{group, first_lite_key(topic)};
  const bool was_parent = !state.offsets.between(first, topic_reader(first)).empty();
  return was_parent ? LiteReading::subscribed : LiteReading::none;
}

std::optional<QueueKey> next_lite_reader(const State& state, GroupQueue from) {
  const LiteReading reading = lite_reading(state, from.group, topic_of(from.queue));
  if (reading == LiteReading::none) return std::nullopt;
  const GroupQueue end = topic_reader(from);
  if (reading == LiteReading::subscribed) {
    const auto row = state.offsets.from(from);
    if (row == state.offsets.end() || row->first >= end) return std::nullopt;
    return row->first.queue;
  }
  const auto row = state.lite_topics.from(from.queue);
  if (row == state.lite_topics.end() || row->first >= end.queue) return std::nullopt;
  return row->first;
}

QueueOffset lite_position(const State& state, GroupQueue reader) {
  if (const QueueOffset* next = state.offsets.find(reader)) return *next;
  return first_lite_offset_from(state, reader.queue, [&](QueueKey parent) {
    return state.offsets.get({reader.group, parent});
  });
}

}  // namespace keel::broker
