// Creating, changing and describing topics and groups.

#include <algorithm>
#include <keel/services/catalog.hpp>
#include <keel/services/deferring.hpp>

#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

/// `edits` reads "+key=value,-key".
Status edit_attributes(std::map<std::string, std::string>& attributes, std::string_view edits) {
  while (!edits.empty()) {
    const std::string_view edit = edits.substr(0, edits.find(','));
    edits.remove_prefix(std::min(edit.size() + 1, edits.size()));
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
  TopicConfig config = catalog.find_topic(name).value_or(TopicConfig{});
  config.read_queues = read.required<std::int32_t>("readQueueNums");
  config.write_queues = read.required<std::int32_t>("writeQueueNums");
  config.permissions = read.required<std::int32_t>("perm");
  config.ordered = read.optional<bool>("order").value_or(false);
  if (!read.ok()) return read.error();
  if (Status edited = edit_attributes(config.attributes, read.text_or("attributes")); !edited) {
    return edited;
  }
  return call.acknowledge(catalog.put_topic(name, config));
}

Status update_group(Call& call, JsonValue body) {
  Catalog& catalog = call.broker().catalog;
  const std::string_view name = body["groupName"].text();
  GroupConfig config = catalog.find_group(name).value_or(GroupConfig{});
  Status valid;
  const auto update = [&]<typename T>(T& setting, std::string_view key) {
    if (const std::optional<T> value = body[key].as<T>()) {
      setting = *value;
    } else if (!body[key].is_null()) {
      valid = Error{Cause::invalid_argument,
                    fmt::format("\"{}\" is not a valid {}", body[key].text(), key)};
    }
  };
  update(config.may_consume, "consumeEnable");
  update(config.may_broadcast, "consumeBroadcastEnable");
  update(config.notify_members, "notifyConsumerIdsChangedEnable");
  update(config.ordered, "consumeMessageOrderly");
  update(config.retry_queues, "retryQueueNums");
  update(config.max_retries, "retryMaxTimes");
  return call.acknowledge(valid ? catalog.put_group(name, config) : valid);
}

Status topic_config(Call& call) {
  const std::string_view name = call.read.text("topic");
  if (!call.read.ok()) return call.read.error();
  const std::optional<TopicConfig> topic = call.broker().catalog.find_topic(name);
  if (!topic) {
    return Error{Cause::no_such_topic,
                 fmt::format("topic \"{}\" does not exist. Create it first.", name)};
  }
  return reply_with_object(call, [&](JsonWriter& json) {
    json.member("topicName", name)
        .member("readQueueNums", topic->read_queues)
        .member("writeQueueNums", topic->write_queues)
        .member("perm", topic->permissions)
        .member("order", topic->ordered);
    json.key("attributes").begin_object();
    for (const auto& [key, value] : topic->attributes) json.member(key, value);
    json.end_object();
  });
}

// A group that does not exist yet is described as its first consumer would create it.
Status group_config(Call& call) {
  const std::string_view name = call.read.text("group");
  if (!call.read.ok()) return call.read.error();
  const GroupConfig group = call.broker().catalog.find_group(name).value_or(GroupConfig{});
  return reply_with_object(call, [&](JsonWriter& json) {
    json.member("groupName", name)
        .member("consumeEnable", group.may_consume)
        .member("consumeBroadcastEnable", group.may_broadcast)
        .member("notifyConsumerIdsChangedEnable", group.notify_members)
        .member("consumeMessageOrderly", group.ordered)
        .member("retryQueueNums", group.retry_queues)
        .member("retryMaxTimes", group.max_retries);
    json.key("groupRetryPolicy").begin_object().member("type", "CUSTOMIZED");
    json.key("customizedRetryPolicy").begin_object().key("next").begin_array();
    for (const TimeMs delay : call.broker().retrying.delay_levels_ms()) json.value(delay);
    json.end_array().end_object().end_object();
  });
}

}  // namespace

void add_catalog_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::topic_config, topic_config);
  dispatcher.on(RequestCode::group_config, group_config);
  dispatcher.on(RequestCode::update_topic, update_topic);
  dispatcher.on(RequestCode::update_group, with_body<update_group>);
}

}  // namespace keel::remoting
