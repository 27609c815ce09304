#include "broker/retention/reader_walk.hpp"

#include <algorithm>

#include "broker/state/lite_index.hpp"
#include "broker/state/names.hpp"

namespace keel::broker {
namespace {

constexpr TopicId no_more_topics = std::numeric_limits<TopicId>::max();
constexpr std::size_t enough_readers = 256;

/// The group's lowest topic from `from` on. It may have been deleted.
TopicId next_topic_of(const State& state, const std::string& name, GroupId group, TopicId from) {
  TopicId lowest = no_more_topics;
  const auto consider_rows = [&](const auto& table) {
    const auto row = table.from({group, queue_key(from, 0)});
    if (row == table.end() || row->first.group != group) return;
    lowest = std::min(lowest, topic_of(row->first.queue));
  };
  consider_rows(state.offsets);
  consider_rows(state.subscriptions);
  for (const std::string& own : {retry_topic(name), dead_letter_topic(name)}) {
    const Topic* topic = state.topics.find(own);
    if (topic != nullptr && topic->id >= from) lowest = std::min(lowest, topic->id);
  }
  return lowest;
}

/// Returns where to go on, or nothing once the parent has no more lite topics for the group.
std::optional<GroupQueue> add_lite_readers(const State& state, GroupQueue from,
                                           std::vector<GroupQueue>& readers) {
  for (; readers.size() < enough_readers; from = readers.back().next()) {
    const std::optional<QueueKey> queue = next_lite_reader(state, from);
    if (!queue) return std::nullopt;
    readers.push_back({from.group, *queue});
  }
  return from;
}

}  // namespace

std::vector<GroupQueue> ReaderWalk::step(const BrokerLog& log) {
  constexpr int topics_per_step = 64;
  std::vector<GroupQueue> readers;
  const auto state = log.read();
  for (int left = topics_per_step; left > 0 && readers.size() < enough_readers; --left) {
    if (lite_reader_) lite_reader_ = add_lite_readers(*state, *lite_reader_, readers);
    if (lite_reader_) break;
    const auto group = state->groups.from(group_);
    is_finished_ = group == state->groups.end() || (is_one_group_ && group->first != group_);
    if (is_finished_) break;
    if (group->first != group_) {
      group_ = group->first;
      topic_ = 0;
    }

    const TopicId topic = next_topic_of(*state, group_, group->second.id, topic_);
    if (topic == no_more_topics || group_ == tools_group) {
      group_ += '\0';  // The lowest name after it.
      continue;
    }
    topic_ = topic + 1;
    const std::string* name = state->topics.index().find(topic);
    const std::int32_t queues = name == nullptr ? 0 : state->topics.find(*name)->config.read_queues;
    for (std::int32_t id = 0; id < queues; ++id) {
      readers.push_back({group->second.id, queue_key(topic, id)});
    }
    if (queues > 0) lite_reader_ = {group->second.id, first_lite_key(topic)};
  }
  return readers;
}

}  // namespace keel::broker
