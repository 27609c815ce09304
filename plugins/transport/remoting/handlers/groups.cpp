// Creating, changing, describing and deleting consumer groups.

#include <algorithm>
#include <array>
#include <keel/services/deferring.hpp>
#include <keel/services/deleting.hpp>

#include "handlers/common.hpp"
#include "handlers/config_edits.hpp"
#include "handlers/paging.hpp"
#include "remoting/group_settings.hpp"
#include "remoting/requests/summaries.hpp"

namespace keel::remoting {
namespace {

// The settings that RocketMQ lacks travel as attributes.
constexpr const char* allocator_attribute = "keel.allocator";
constexpr const char* start_attribute = "keel.start";
/// In the order of GroupStart.
constexpr std::array<std::string_view, 3> start_names{"rocketmq", "first", "last"};

Attributes all_attributes(const GroupConfig& group) {
  Attributes all = group.attributes;
  if (!group.allocator.empty()) all[allocator_attribute] = group.allocator;
  if (group.start != GroupStart::as_rocketmq) {
    all[start_attribute] = start_names.at(static_cast<std::size_t>(group.start));
  }
  return all;
}

Status edit_group_attributes(GroupConfig& config, JsonValue edits) {
  config.attributes = all_attributes(config);
  if (Status edited = apply_attribute_edits(config.attributes, edits); !edited) return edited;
  const auto take = [&](const char* name, std::string_view fallback) {
    const auto taken = config.attributes.extract(name);
    return taken ? taken.mapped() : std::string{fallback};
  };
  config.allocator = take(allocator_attribute, "");
  const std::string start = take(start_attribute, start_names.front());
  const auto* known = std::ranges::find(start_names, start);
  if (known == start_names.end()) {
    return Error{
        Cause::invalid_argument,
        fmt::format("a group cannot start at \"{}\". Use rocketmq, first or last.", start)};
  }
  config.start = static_cast<GroupStart>(known - start_names.begin());
  return {};
}

RetryPolicy default_retry_policy(const Call& call) {
  const std::span<const TimeMs> levels = call.broker().deferring.delay_levels_ms();
  return {{levels.begin(), levels.end()}};
}

Result<GroupConfig> edited_group(const Call& call, JsonValue entry) {
  // A caller who may not see the group is refused by the change, which names the missing right.
  const Result<GroupConfig> known =
      call.broker().catalog.find_group(call.caller(), entry["groupName"].text());
  GroupConfig config = known ? *known : GroupConfig{};
  Status valid = edit_group_attributes(config, entry["attributes"]);
  for_each_group_setting(config, [&](std::string_view key, auto& setting) {
    if (valid) valid = read_setting(entry, key, setting);
  });
  if (!valid) return valid.error();
  keep_inert_settings(inert_group_settings, config.attributes,
                      [&](std::string_view key) { return entry[key].text(); });
  if (known) config = change_between(*known, std::move(config));
  if (entry["groupRetryPolicy"].is_null()) return config;
  const Result<RetryPolicy> policy = read_retry_policy(entry["groupRetryPolicy"]);
  if (!policy) return policy.error();
  // A tool that posts back what it has read must not tie the group to today's delay levels.
  config.retry_policy = *policy == default_retry_policy(call) ? RetryPolicy{} : *policy;
  return config;
}

Status update_group(Call& call, JsonValue body) {
  const Result<GroupConfig> config = edited_group(call, body);
  if (!config) return config.error();
  call.broker().catalog.put_group(call.caller(), body["groupName"].text(), *config,
                                  call.acknowledge_later());
  return {};
}

Status update_groups(Call& call, JsonValue body) {
  auto groups = read_configs(call, body["groupConfigList"], "groupName", edited_group);
  if (!groups) return groups.error();
  call.broker().catalog.put_groups(call.caller(), std::move(*groups), call.acknowledge_later());
  return {};
}

void write_group(JsonWriter& json, std::string_view name, const GroupConfig& group) {
  json.member("groupName", name);
  for_each_group_setting(group, [&](std::string_view key, auto value) { json.member(key, value); });
  write_inert_settings(json, inert_group_settings, group.attributes);
  write_attributes(json, all_attributes(group));
  write_retry_policy(json.key("groupRetryPolicy"), group.retry_policy);
}

Status group_config(Call& call, const requests::GetGroupConfig& request) {
  Result<GroupConfig> group = call.broker().catalog.find_group(call.caller(), request.name);
  if (!group) return group.error();
  // A proxy learns the delay levels from this.
  if (group->retry_policy.delays_ms.empty()) group->retry_policy = default_retry_policy(call);
  return reply_with_object(call,
                           [&](JsonWriter& json) { write_group(json, request.name, *group); });
}

Status existing_group_config(Call& call, const requests::FindGroup& request) {
  const Result<bool> exists = call.broker().inspecting.has_group(call.caller(), request.name);
  if (!exists) return exists.error();
  if (*exists) return group_config(call, {request.name});
  return Error{Cause::no_such_group,
               fmt::format("group \"{:.200}\" does not exist. Create it first.",
                           std::string_view{request.name})};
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
  dispatcher.on(RequestCode::update_groups, with_body<update_groups>);
  dispatcher.on<group_config>();
  dispatcher.on<existing_group_config>();
  dispatcher.on<all_groups>();
  dispatcher.on<delete_group>();
}

}  // namespace keel::remoting
