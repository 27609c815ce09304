#include "broker/log/subscriptions.hpp"

#include <keel/names.hpp>

namespace keel::broker {
namespace {

/// Tools look at messages, and consume none.
bool lacks_row(const State& state, GroupQueue reader) {
  return state.subscriptions.find(topic_reader(reader)) == nullptr && state.has(reader) &&
         *state.groups.index().find(reader.group) != tools_group;
}

}  // namespace

bool read_earlier_topic(const State& state, const ReaderNameView& name) {
  const KnownReader* known = state.known_readers.find(name);
  const Topic* topic = state.topics.find(name.topic);
  if (known == nullptr || topic == nullptr || known->topic == topic->id) return false;
  // A group that was made again as well, and told to start at the end, is a new one.
  const Group* group = state.groups.find(name.group);
  return group == nullptr || group->id == known->group || group->config.start != GroupStart::last;
}

void stage_subscription(Writer& writer, GroupQueue reader) {
  const State& state = writer.state();
  if (!lacks_row(state, reader)) return;
  const TopicId id = topic_of(reader.queue);
  const ReaderNameView name{*state.topics.index().find(id),
                            *state.groups.index().find(reader.group)};
  TopicSubscription subscription{state.topics.find(name.topic)->config.read_queues};
  const auto offsets =
      state.offsets.between({reader.group, queue_key(id, 0)}, topic_reader(reader));
  if (!offsets.empty()) {
    subscription = {queue_id_of(std::prev(offsets.end())->first.queue) + 1, true};
  } else if (name.topic.starts_with(retry_prefix) || read_earlier_topic(state, name)) {
    subscription.first_added_queue = 0;
  }
  writer.put(state.subscriptions, topic_reader(reader), subscription);
}

void stage_retry_subscription(Writer& writer, std::string_view topic) {
  if (!topic.starts_with(retry_prefix)) return;
  const auto reader = writer.state().find_reader(topic.substr(retry_prefix.size()), {topic, 0});
  if (reader) stage_subscription(writer, *reader);
}

void stage_retry_offset(Writer& writer, GroupQueue reader, QueueOffset queue_start) {
  const auto& offsets = writer.state().offsets;
  stage_subscription(writer, reader);
  if (offsets.find(reader) == nullptr) writer.put(offsets, reader, queue_start);
}

void stage_earlier_readers(Writer& writer, std::string_view topic) {
  const State& state = writer.state();
  // Any further ones are subscribed when they come.
  int rows_left = rows_per_step;
  for (auto row = state.known_readers.from({std::string{topic}});
       row != state.known_readers.end() && row->first.topic == topic && rows_left > 0;
       --rows_left) {
    const std::string& group = row->first.group;
    const std::optional<GroupQueue> reader = state.find_reader(group, {topic, 0});
    if (reader && row->first.client_id.empty() && reader->group == row->second.group) {
      stage_subscription(writer, *reader);
    }
    row = state.known_readers.from({std::string{topic}, group + '\0'});
  }
}

Status record_subscription(BrokerLog& log, GroupQueue reader) {
  if (!log.is_open() || !lacks_row(*log.read(), reader)) return {};
  return log.write([&](Writer& writer) {
    stage_subscription(writer, reader);
    return Status{};
  });
}

}  // namespace keel::broker
