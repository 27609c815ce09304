#include "broker/log/lite_indexer.hpp"

#include <keel/names.hpp>

#include "broker/log/writer.hpp"
#include "broker/state/lite_index.hpp"
#include "common/lite_rules.hpp"

namespace keel::broker {
namespace {

bool has_lite_topics(const State& state, TopicId topic) {
  const std::string* name = state.topics.index().find(topic);
  if (name == nullptr) return false;
  if (!name->starts_with(retry_prefix)) return is_lite_parent(state.topics.find(*name)->config);
  const Group* owner = state.groups.find(std::string_view{*name}.substr(retry_prefix.size()));
  return owner != nullptr && !lite_parent(owner->config).empty();
}

/// The last row of a lite topic's places, with what this append adds to it.
struct LastPlaces {
  LiteOffset first;
  LitePlaces places = {};
  bool has_changed = false;

  static LastPlaces of(Writer& writer, TopicId parent, std::string_view name) {
    const std::optional<QueueKey> queue = find_lite_queue(writer.state(), parent, name);
    if (!queue) return {{LiteIndexer::create(writer, parent, name)}};
    const auto rows = lite_places_of(writer.state(), *queue);
    if (rows.empty()) return {{*queue}};
    return {std::prev(rows.end())->first, std::prev(rows.end())->second};
  }

  void add(Writer& writer, std::int32_t queue_id, QueueOffset offset) {
    if (places.distances.size() >= LitePlaces::max_count || places.queue_id != queue_id ||
        !std::in_range<std::uint32_t>(offset - places.base)) {
      stage(writer);
      first.offset += places.count();
      places.distances.clear();
    }
    if (places.distances.empty()) places = {queue_id, offset};
    places.distances.push_back(static_cast<std::uint32_t>(offset - places.base));
    places.last_stored = writer.now();
    has_changed = true;
  }

  void stage(Writer& writer) const {
    if (has_changed) writer.put(writer.state().lite_places, first, places);
  }
};

}  // namespace

QueueKey LiteIndexer::create(Writer& writer, TopicId parent, std::string_view name) {
  const State& state = writer.state();
  const bool is_retry = state.topics.index().find(parent)->starts_with(retry_prefix);
  const auto next_key = [&] {
    const std::int64_t serial = writer.add_to(StateCounter::last_lite_serial, 1);
    return queue_key(parent, lite_queue_id(serial, is_retry));
  };
  // The ids come round again after half a billion lite topics.
  QueueKey queue = next_key();
  while (state.lite_topics.find(queue) != nullptr) queue = next_key();

  const std::string owned{name};
  writer.put(state.lite_topics, queue, owned);
  // With an offset, the messages count as the group's even if its subscriber never comes for them.
  GroupId last = 0;
  state.lite_subscriptions.index().for_each(owned, 0, [&](GroupId group, const std::string&) {
    if (std::exchange(last, group) != group &&
        lite_reading(state, group, parent) == LiteReading::subscribed) {
      writer.put(state.offsets, {group, queue}, 0);
    }
  });
  return queue;
}

void LiteIndexer::stage(Writer& writer, std::span<const RecordDraft> records,
                        std::vector<QueueKey>& grown) {
  if (noted_.empty()) return;
  // The storage places the records only when it appends them, so their offsets are counted here.
  absl::btree_map<QueueKey, QueueOffset> ends;
  absl::btree_map<std::pair<TopicId, std::string_view>, LastPlaces> changed;
  std::pair<TopicId, bool> last_parent;

  auto next = noted_.begin();
  for (std::size_t index = 0; next != noted_.end(); ++index) {
    const QueueKey queue = records[index].queue;
    const auto [end, is_new] = ends.try_emplace(queue);
    if (is_new) end->second = storage_.queue_bounds(queue, end_of_log).end;
    const QueueOffset offset = end->second++;
    if (next->index != index) continue;

    const std::string_view name = (next++)->name;
    const TopicId parent = topic_of(queue);
    if (last_parent.first != parent)
      last_parent = {parent, has_lite_topics(writer.state(), parent)};
    if (!last_parent.second || !is_lite_topic_name(name)) continue;
    const auto [last, is_first] = changed.try_emplace({parent, name});
    if (is_first) last->second = LastPlaces::of(writer, parent, name);
    last->second.add(writer, queue_id_of(queue), offset);
  }
  for (const auto& [key, last] : changed) {
    last.stage(writer);
    grown.push_back(last.first.queue);
  }
}

}  // namespace keel::broker
