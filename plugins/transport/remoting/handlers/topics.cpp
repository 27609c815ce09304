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

Status update_topic(Call& call) {
  FieldReader& read = call.read;
  Catalog& catalog = call.broker().catalog;
  const std::string_view name = read.text("topic");
  // A caller who may not see the topic is refused by put_topic, which names the missing right.
  const Result<TopicConfig> known = catalog.find_topic(call.caller(), name);
  TopicConfig config = known ? *known : TopicConfig{};
  config.read_queues = read.required<std::int32_t>("readQueueNums");
  config.write_queues = read.required<std::int32_t>("writeQueueNums");
  config.permissions = read.required<std::int32_t>("perm");
  config.ordered = read.optional<bool>("order").value_or(false);
  if (!read.ok()) return read.error();
  if (Status edited = edit_attributes(config.attributes, read.text_or("attributes")); !edited) {
    return edited;
  }
  // `onlyIfAbsent` is Keel's own field, with which a gRPC proxy creates a topic on first use.
  if (read.text_or("onlyIfAbsent") == "true") {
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

Status topic_config(Call& call) {
  const std::string_view name = call.read.text("topic");
  if (!call.read.ok()) return call.read.error();
  const Result<TopicConfig> topic = call.broker().catalog.find_topic(call.caller(), name);
  if (!topic) return topic.error();
  return reply_with_object(call, [&](JsonWriter& json) { write_topic(json, name, *topic); });
}

Status all_topic_configs(Call& call) {
  return reply_with_page(call, {"topicSeq", "maxTopicNum", "totalTopicNum", "topicConfigTable"},
                         &Inspecting::topics, write_topic);
}

Status delete_topic(Call& call) {
  const std::string_view name = call.read.text("topic");
  if (!call.read.ok()) return call.read.error();
  call.broker().deleting.delete_topic(call.caller(), name, call.acknowledge_later());
  return {};
}

}  // namespace

void add_topic_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::topic_config, topic_config);
  dispatcher.on(RequestCode::all_topic_configs, all_topic_configs);
  dispatcher.on(RequestCode::update_topic, update_topic);
  dispatcher.on(RequestCode::delete_topic, delete_topic);
}

}  // namespace keel::remoting
