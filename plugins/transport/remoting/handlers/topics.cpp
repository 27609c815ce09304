// Creating, changing, describing and deleting topics.

#include <keel/services/catalog.hpp>
#include <keel/services/deleting.hpp>

#include "common/text.hpp"
#include "handlers/common.hpp"
#include "handlers/config_edits.hpp"
#include "handlers/paging.hpp"

namespace keel::remoting {
namespace {

/// `edits` reads "+key=value,-key".
Status edit_attributes(Attributes& attributes, std::string_view edits) {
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
  keep_inert_settings(inert_topic_settings, config.attributes,
                      [&](std::string_view key) { return call.read.text_or(key, ""); });
  if (request.has_strict_type) config.attributes[strict_type_attribute] = "true";
  if (known) config = change_between(*known, std::move(config));
  if (request.only_if_absent) {
    catalog.create_topic(call.caller(), name, config, call.acknowledge_later());
  } else {
    catalog.put_topic(call.caller(), name, config, call.acknowledge_later());
  }
  return {};
}

Result<TopicConfig> edited_topic(const Call& call, JsonValue entry) {
  const Result<TopicConfig> known =
      call.broker().catalog.find_topic(call.caller(), entry["topicName"].text());
  TopicConfig config = known ? *known : TopicConfig{};
  for (const Status& read : {read_setting(entry, "readQueueNums", config.read_queues),
                             read_setting(entry, "writeQueueNums", config.write_queues),
                             read_setting(entry, "perm", config.permissions),
                             read_setting(entry, "order", config.ordered),
                             apply_attribute_edits(config.attributes, entry["attributes"])}) {
    if (!read) return read.error();
  }
  keep_inert_settings(inert_topic_settings, config.attributes,
                      [&](std::string_view key) { return entry[key].text(); });
  return known ? change_between(*known, std::move(config)) : config;
}

Status update_topics(Call& call, JsonValue body) {
  auto topics = read_configs(call, body["topicConfigList"], "topicName", edited_topic);
  if (!topics) return topics.error();
  call.broker().catalog.put_topics(call.caller(), std::move(*topics), call.acknowledge_later());
  return {};
}

void write_topic(JsonWriter& json, std::string_view name, const TopicConfig& topic) {
  json.member("topicName", name)
      .member("readQueueNums", topic.read_queues)
      .member("writeQueueNums", topic.write_queues)
      .member("perm", topic.permissions)
      .member("order", topic.ordered);
  write_inert_settings(json, inert_topic_settings, topic.attributes);
  write_attributes(json, topic.attributes);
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
  dispatcher.on(RequestCode::update_topics, with_body<update_topics>);
  dispatcher.on<delete_topic>();
}

}  // namespace keel::remoting
