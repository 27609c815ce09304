// How far queues reach, and how far groups have read them.

#include <algorithm>
#include <keel/services/inspecting.hpp>
#include <set>

#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

Status topic_stats(Call& call) {
  const BrokerServices& broker = call.broker();
  const std::string_view name = call.read.text("topic");
  if (!call.read.ok()) return call.read.error();
  const std::optional<TopicConfig> topic = broker.catalog.find_topic(name);
  if (!topic) return no_such_topic(name);

  return reply_with_object(call, [&](JsonWriter& json) {
    json.key("offsetTable").begin_object();
    for (std::int32_t id = 0; id < std::max(topic->read_queues, topic->write_queues); ++id) {
      const QueueName queue{name, id};
      const QueueBounds bounds = broker.offsets.bounds(queue);
      write_queue(json, broker.catalog.identity().name, queue);
      json.begin_object()
          .member("minOffset", bounds.start)
          .member("maxOffset", bounds.end)
          .member("lastUpdateTimestamp",
                  broker.inspecting.store_time(queue, bounds.end - 1).value_or(0))
          .end_object();
    }
    json.end_object();
  });
}

void write_progress(JsonWriter& json, const BrokerServices& broker, std::string_view group,
                    QueueName queue) {
  const QueueBounds bounds = broker.offsets.bounds(queue);
  const QueueOffset next = broker.inspecting.first_unfinished(group, queue).value_or(bounds.start);
  write_queue(json, broker.catalog.identity().name, queue);
  json.begin_object()
      .member("brokerOffset", bounds.end)
      .member("consumerOffset", next)
      .member("pullOffset", broker.offsets.committed(group, queue).value_or(next))
      .member("lastTimestamp", broker.inspecting.store_time(queue, next - 1).value_or(0))
      .end_object();
}

Status consume_stats(Call& call) {
  const BrokerServices& broker = call.broker();
  const std::string_view group = call.read.text("consumerGroup");
  const std::string_view only = call.read.text_or("topic");
  if (!call.read.ok()) return call.read.error();
  const std::vector<std::string> topics =
      only.empty() ? broker.inspecting.topics_read_by(group) : std::vector{std::string{only}};

  return reply_with_object(call, [&](JsonWriter& json) {
    json.key("offsetTable").begin_object();
    for (const std::string& name : topics) {
      const std::optional<TopicConfig> topic = broker.catalog.find_topic(name);
      for (std::int32_t id = 0; topic && id < topic->read_queues; ++id) {
        write_progress(json, broker, group, {name, id});
      }
    }
    json.end_object();
  });
}

Status groups_of_topic(Call& call) {
  const std::string_view topic = call.read.text("topic");
  if (!call.read.ok()) return call.read.error();
  const std::vector<std::string> stored = call.broker().inspecting.groups_reading(topic);
  const std::vector<std::string> live = call.broker().membership.subscribed_groups(topic);
  std::set<std::string_view> groups{stored.begin(), stored.end()};
  groups.insert(live.begin(), live.end());

  return reply_with_object(call, [&](JsonWriter& json) {
    json.key("groupList").begin_array();
    for (const std::string_view group : groups) json.value(group);
    json.end_array();
  });
}

}  // namespace

void add_progress_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::topic_stats, topic_stats);
  dispatcher.on(RequestCode::consume_stats, consume_stats);
  dispatcher.on(RequestCode::groups_of_topic, groups_of_topic);
}

}  // namespace keel::remoting
