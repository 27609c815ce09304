// Creating, changing, describing and deleting topics.

#include <keel/services/catalog.hpp>
#include <keel/services/deleting.hpp>

#include "common/text.hpp"
#include "handlers/common.hpp"
#include "handlers/paging.hpp"

namespace keel::remoting {
namespace {

/// `edits` reads "+key=value,-key".
Status edit_attributes(std::map<std::string, std::string>& attributes, std::string_view edits) {
  while (!edits.empty()) {
    const std::string_view edit = take_until(edits, ',');
    const std::size_t equals = edit.find('=');
    if (edit.starts_with('+') && equals != std::string_view::npos && equals > 1) {
      attributes[std::string{edit.substr(1, equals - 1)}] = edit.substr(equals + 1);
    } else if (edit.starts_with('-') && equals == std::string_view::npos) {
      attributes.erase(std::string{edit.substr(1)});
    } else {
      return Error{Cause::invalid_argument,
                   fmt::format("cannot read attribute \"{}\". Write +key=value or -key.", edit)};
    }
  }
  return {};
}

Status update_topic(Call& call, const requests::UpdateTopic& request) {
  Catalog& catalog = call.broker().catalog;
  const std::string_view name = request.topic;
  // A caller who may not see the topic is refused by put_topic, which names the missing right.
  const Result<TopicConfig> known = catalog.find_topic(call.caller(), name);
  TopicConfig config = known ? *known : TopicConfig{};
  config.read_queues = request.read_queues;
  config.write_queues = request.write_queues;
  config.permissions = request.permissions;
  config.ordered = request.is_ordered;
  if (Status edited = edit_attributes(config.attributes, request.attributes); !edited) {
    return edited;
  }
  if (request.only_if_absent) {
    catalog.create_topic(call.caller(), name, config, call.acknowledge_later());
  } else {
    catalog.put_topic(call.caller(), name, config, call.acknowledge_later());
  }
  return {};
}

void write_topic(JsonWriter& json, std::string_view name, const TopicConfig& topic) {
  json.member("topicName", name)
      .member("readQueueNums", topic.read_queues)
      .member("writeQueueNums", topic.write_queues)
      .member("perm", topic.permissions)
      .member("order", topic.ordered);
  json.key("attributes").begin_object();
  for (const auto& [key, value] : topic.attributes) json.member(key, value);
  json.end_object();
}

Status topic_config(Call& call, const requests::GetTopicConfig& request) {
  const Result<TopicConfig> topic = call.broker().catalog.find_topic(call.caller(), request.topic);
  if (!topic) return topic.error();
  return reply_with_object(call,
                           [&](JsonWriter& json) { write_topic(json, request.topic, *topic); });
}

Status all_topic_configs(Call& call, const requests::ListTopics& request) {
  return reply_with_page(call, request, &Inspecting::topics, write_topic);
}

Status delete_topic(Call& call, const requests::DeleteTopic& request) {
  call.broker().deleting.delete_topic(call.caller(), request.name, call.acknowledge_later());
  return {};
}

}  // namespace

void add_topic_handlers(Dispatcher& dispatcher) {
  dispatcher.on<topic_config>();
  dispatcher.on<all_topic_configs>();
  dispatcher.on<update_topic>();
  dispatcher.on<delete_topic>();
}

}  // namespace keel::remoting
