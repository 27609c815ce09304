// How a change of a topic's or a consumer group's settings affects its retention.
#pragma once

#include <array>

#include "common/retention_rules.hpp"

namespace keel {

/// A change that lacks one of these attributes leaves it as it is, and only `default_retention`
/// removes it. So no tool, file or simultaneous change deletes a history that it did not know of.
inline constexpr std::array retention_attributes{
    retention_attribute::time, retention_attribute::size, retention_attribute::dead_letter_time,
    retention_attribute::dead_letter_size, retention_attribute::reserve_hours};
inline constexpr std::string_view default_retention = "default";

/// The settings that a change leads to.
template <typename Config>
Config after_change(const Config& stored, Config change) {
  for (const char* name : retention_attributes) {
    if (stored.attributes.contains(name))
      change.attributes.emplace(name, attribute_of(stored, name));
    if (attribute_of(change, name) == default_retention) change.attributes.erase(name);
  }
  return change;
}

/// The change that turns `read` into `edited`, and leaves alone the retention that they share.
template <typename Config>
Config change_between(const Config& read, Config edited) {
  for (const char* name : retention_attributes) {
    if (!read.attributes.contains(name)) continue;
    const auto [value, was_removed] = edited.attributes.emplace(name, default_retention);
    if (!was_removed && value->second == attribute_of(read, name)) edited.attributes.erase(value);
  }
  return edited;
}

/// The retention that a consumer group with these attributes gives its dead-letter topic.
inline TopicRetention dead_letter_retention_of(const GroupConfig& group) {
  return {parse_retention(attribute_of(group, retention_attribute::dead_letter_time)),
          parse_number<std::int64_t>(attribute_of(group, retention_attribute::dead_letter_size))};
}

/// Whether `after` can delete a message that `before` keeps.
inline bool shortens(const RetentionRules& rules, const TopicRetention& before,
                     const TopicRetention& after) {
  if (after.bytes && (!before.bytes || *after.bytes < *before.bytes)) return true;
  if (before.time_ms && after.time_ms) return *after.time_ms < *before.time_ms;
  const TimeMs log_ms = rules.log_retention_ms.value_or(kept_forever);
  // With an archive, a topic's own time has also kept its messages from the log's size limit.
  if (before.time_ms) return rules.has_archive || *before.time_ms > log_ms;
  // The log's default spares unread messages past its time, and a topic's own time does not.
  return after.time_ms && !after.only_lengthens && *after.time_ms != kept_forever &&
         *after.time_ms <= log_ms;
}

}  // namespace keel
