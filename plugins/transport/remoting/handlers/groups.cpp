// Creating, changing, describing and deleting consumer groups.

#include <algorithm>
#include <array>
#include <keel/services/deferring.hpp>
#include <keel/services/deleting.hpp>

#include "handlers/common.hpp"
#include "handlers/paging.hpp"
#include "remoting/group_settings.hpp"

namespace keel::remoting {
namespace {

// The settings that RocketMQ lacks travel as attributes.
constexpr std::string_view allocator_attribute = "keel.allocator";
constexpr std::string_view start_attribute = "keel.start";
/// In the order of GroupStart.
constexpr std::array<std::string_view, 3> start_names{"rocketmq", "first", "last"};

/// An edit's key reads "+name" or "-name".
Status edit_own_settings(GroupConfig& config, JsonValue edits) {
  for (const auto& [key, value] : edits.members()) {
    const bool sets = key.text().starts_with('+');
    if (!sets && !key.text().starts_with('-')) continue;
    const std::string_view name = key.text().substr(1);
    if (name == allocator_attribute) config.allocator = sets ? value.text() : "";
    if (name != start_attribute) continue;
    const auto* start = sets ? std::ranges::find(start_names, value.text()) : start_names.begin();
    if (start == start_names.end()) {
      return Error{Cause::invalid_argument,
                   fmt::format("a group cannot start at \"{}\". Use rocketmq, first or last.",
                               value.text())};
    }
    config.start = static_cast<GroupStart>(start - start_names.begin());
  }
  return {};
}

Status update_group(Call& call, JsonValue body) {
  Catalog& catalog = call.broker().catalog;
  const std::string_view name = body["groupName"].text();
  // A caller who may not see the group is refused by put_group, which names the missing right.
  const Result<GroupConfig> known = catalog.find_group(call.caller(), name);
  GroupConfig config = known ? *known : GroupConfig{};
  Status valid = edit_own_settings(config, body["attributes"]);
  for_each_group_setting(config, [&]<typename T>(std::string_view key, T& setting) {
    if (const std::optional<T> value = body[key].as<T>()) {
      setting = *value;
    } else if (!body[key].is_null()) {
      valid = Error{Cause::invalid_argument,
                    fmt::format("\"{}\" is not a valid {}", body[key].text(), key)};
    }
  });
  if (valid) catalog.put_group(call.caller(), name, config, call.acknowledge_later());
  return valid;
}

void write_group(JsonWriter& json, std::string_view name, const GroupConfig& group) {
  json.member("groupName", name);
  for_each_group_setting(group, [&](std::string_view key, auto value) { json.member(key, value); });
  json.key("attributes").begin_object();
  if (!group.allocator.empty()) json.member(allocator_attribute, group.allocator);
  if (group.start != GroupStart::as_rocketmq) {
    json.member(start_attribute, start_names.at(static_cast<std::size_t>(group.start)));
  }
  json.end_object();
}

Status group_config(Call& call, const requests::GetGroupConfig& request) {
  const Result<GroupConfig> group = call.broker().catalog.find_group(call.caller(), request.name);
  if (!group) return group.error();
  return reply_with_object(call, [&](JsonWriter& json) {
    write_group(json, request.name, *group);
    json.key("groupRetryPolicy").begin_object().member("type", "CUSTOMIZED");
    json.key("customizedRetryPolicy").begin_object().key("next").begin_array();
    for (const TimeMs delay : call.broker().deferring.delay_levels_ms()) json.value(delay);
    json.end_array().end_object().end_object();
  });
}

Status all_groups(Call& call, const requests::ListGroups& request) {
  return reply_with_page(call, request, &Inspecting::groups, write_group);
}

Status delete_group(Call& call, const requests::DeleteGroup& request) {
  call.broker().deleting.delete_group(call.caller(), request.group, call.acknowledge_later());
  return {};
}

}  // namespace

void add_group_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::update_group, with_body<update_group>);
  dispatcher.on<group_config>();
  dispatcher.on<all_groups>();
  dispatcher.on<delete_group>();
}

}  // namespace keel::remoting
