#include "broker/declaration_checks.hpp"

#include "broker/catalog/config_checks.hpp"
#include "broker/catalog/retention_settings.hpp"
#include "broker/hosting/filters.hpp"
#include "broker/settings.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/names.hpp"
#include "common/lite_rules.hpp"

namespace keel::broker {
namespace {

Status check_declared_topic(const EngineConfig& engine_config, std::string_view name, Host table) {
  const TopicConfig config = read_topic_config(table);
  if (config.write_queues > config.read_queues) {
    return fail(Cause::invalid_argument,
                "nobody could read {} of the {} write_queues of [topics.{}]. Raise queues too.",
                config.write_queues - config.read_queues, config.write_queues, name);
  }
  if (table.find_number("lite_expiration") && !is_lite_parent(config)) {
    return fail(Cause::invalid_argument,
                "lite_expiration under [topics.{}] needs message_type = \"lite\". Set that too.",
                name);
  }
  const Status valid = check_topic(name, config);
  return valid ? check_retention(engine_config.retention_rules(), name, config) : valid;
}

/// A parent that the file does not declare may be in the store.
Status check_declared_parent(const EngineConfig& engine_config, std::string_view group,
                             Host table) {
  const std::optional<std::string_view> parent = table.find_text("lite_parent");
  if (!parent) {
    if (table.text("lite_model") == "shared") return {};
    return fail(Cause::invalid_argument,
                "lite_model under [groups.{}] needs lite_parent. Name the topic there.", group);
  }
  if (!check_topic_name(*parent) || group_of_topic(*parent)) {
    return fail(Cause::invalid_argument,
                "lite_parent \"{:.200}\" under [groups.{}] is not valid. Name an ordinary topic.",
                *parent, group);
  }
  for (const Declaration& topic : engine_config.topics) {
    if (topic.name != *parent || topic.sets_only_retention ||
        is_lite_parent(read_topic_config(topic.settings)))
      continue;
    return fail(Cause::invalid_argument,
                "lite_parent under [groups.{}] names a topic of another type. Set message_type = "
                "\"lite\" under [topics.{}].",
                group, topic.name);
  }
  return {};
}

Status check_declared_group(const EngineConfig& engine_config, std::string_view name, Host table) {
  if (Status valid = check_declared_parent(engine_config, name, table); !valid) return valid;
  const GroupConfig config = read_group_config(table);
  if (!config.allocator.empty() &&
      find_plugin(engine_config.allocators, config.allocator) == nullptr) {
    return unloaded_allocator(name, config.allocator);
  }
  const Status valid = check_group(name, config);
  return valid ? check_retention(engine_config.retention_rules(), name, config) : valid;
}

Status check_bound_filters(const EngineConfig& engine_config) {
  PluginWatchdog watchdog;
  FilterSet filters{engine_config.filters, watchdog, engine_config.memory};
  for (const Declaration& group : engine_config.groups) {
    const std::optional<std::string_view> text = group.settings.find_text("filter");
    if (!text) continue;
    if (group.settings.find_text("lite_parent")) return filter_on_lite_group(group.name);
    Status compiled = filters.compile_now({FilterKind::sql92, std::string{*text}}, 0);
    // It is joined to a member's own filter in SQL92.
    if (compiled) compiled = filters.compile_now({FilterKind::sql92, "TRUE"}, 0);
    // A plugin that is disabled must not keep the broker from starting.
    if (compiled || compiled.error().cause == Cause::internal) continue;
    return fail(Cause::invalid_argument, "cannot use the filter of [groups.{}]: {}", group.name,
                compiled.error().message);
  }
  return {};
}

}  // namespace

Status check_declarations(const EngineConfig& engine_config) {
  for (const Declaration& topic : engine_config.topics) {
    if (Status valid = check_declared_topic(engine_config, topic.name, topic.settings); !valid)
      return valid;
  }
  for (const Declaration& group : engine_config.groups) {
    if (Status valid = check_declared_group(engine_config, group.name, group.settings); !valid)
      return valid;
  }
  return check_bound_filters(engine_config);
}

}  // namespace keel::broker
