#include "broker/metrics/inspector.hpp"

#include <algorithm>
#include <iterator>

#include "broker/log/leases.hpp"

namespace keel::broker {
namespace {

template <typename Config>
Page<Config> page_of(const auto& table, std::size_t first, std::size_t count) {
  Page<Config> page{.total = table.size()};
  for (auto row =
           std::next(table.begin(), static_cast<std::ptrdiff_t>(std::min(first, page.total)));
       row != table.end() && page.entries.size() < count; ++row) {
    page.entries.emplace_back(row->first, row->second.config);
  }
  return page;
}

bool has_offsets(const State& state, GroupId group, TopicId topic) {
  return !state.offsets.between({group, queue_key(topic, 0)}, {group, whole_topic(topic)}).empty();
}

}  // namespace

Page<TopicConfig> Inspector::topics(std::size_t first, std::size_t count) const {
  return page_of<TopicConfig>(log_.read()->topics, first, count);
}

Page<GroupConfig> Inspector::groups(std::size_t first, std::size_t count) const {
  return page_of<GroupConfig>(log_.read()->groups, first, count);
}

std::vector<std::string> Inspector::topics_read_by(std::string_view group) const {
  std::vector<std::string> names;
  const auto state = log_.read();
  const Group* reader = state->groups.find(group);
  if (reader == nullptr) return names;
  std::vector<TopicId> read;
  for (const auto& [key, next] : state->offsets.between({reader->id, 0}, {reader->id + 1, 0})) {
    read.push_back(topic_of(key.queue));
  }
  for (const auto& [name, topic] : state->topics) {
    if (std::ranges::binary_search(read, topic.id)) names.push_back(name);
  }
  return names;
}

std::vector<std::string> Inspector::groups_reading(std::string_view topic) const {
  std::vector<std::string> names;
  const auto state = log_.read();
  const Topic* read = state->topics.find(topic);
  if (read == nullptr) return names;
  for (const auto& [name, group] : state->groups) {
    if (has_offsets(*state, group.id, read->id)) names.push_back(name);
  }
  return names;
}

std::optional<QueueOffset> Inspector::first_unfinished(std::string_view group,
                                                       QueueName queue) const {
  const auto state = log_.read();
  const Group* known = state->groups.find(group);
  const std::optional<QueueKey> key = state->find_queue(queue);
  if (known == nullptr || !key) return std::nullopt;
  const GroupQueue reader{known->id, *key};
  const QueueOffset* next = state->offsets.find(reader);
  if (next == nullptr) return std::nullopt;
  const auto leases = leases_of(*state, reader);
  return leases.empty() ? *next : std::min(*next, leases.begin()->first.offset);
}

std::optional<TimeMs> Inspector::store_time(QueueName queue, QueueOffset offset) const {
  std::optional<TimeMs> time;
  const std::optional<QueueKey> key = log_.read()->find_queue(queue);
  if (!key || offset < 0) return time;
  std::ignore =
      messages_.read_one(*key, offset, [&](const Message& message) { time = message.store_time; });
  return time;
}

std::optional<QueueOffset> Inspector::delivered(std::string_view group, QueueName queue) const {
  const auto state = log_.read();
  const Group* known = state->groups.find(group);
  const std::optional<QueueKey> key = state->find_queue(queue);
  if (known == nullptr || !key) return std::nullopt;
  const GroupQueue reader{known->id, *key};
  const QueueOffset* next = state->offsets.find(reader);
  const std::optional<Traffic::Reading> reading = traffic_.last_reading(reader);
  return std::max(next == nullptr ? std::nullopt : std::optional{*next},
                  reading ? reading->pulled_to : std::nullopt);
}

std::optional<TimeMs> Inspector::oldest_time() const {
  std::vector<QueueKey> queues;
  for (const auto state = log_.read(); const auto& [name, topic] : state->topics) {
    for (std::int32_t id = 0; id < topic.widest; ++id) queues.push_back(queue_key(topic.id, id));
  }
  std::optional<TimeMs> oldest;
  for (const QueueKey queue : queues) {
    const QueueBounds bounds = messages_.bounds(queue);
    if (bounds.start == bounds.end) continue;
    std::ignore = messages_.read_one(queue, bounds.start, [&](const Message& message) {
      oldest = std::min(oldest.value_or(message.store_time), message.store_time);
    });
  }
  return oldest;
}

Vitals Inspector::vitals() const {
  Vitals vitals{.log = storage_.bounds(), .space = storage_.space()};
  if (log_.is_open()) vitals.admission = commits_.admission();
  const auto state = log_.read();
  vitals.timers = state->timers.size();
  vitals.open_transactions = state->half_messages.size();
  return vitals;
}

}  // namespace keel::broker
