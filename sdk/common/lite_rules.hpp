// Reads the attributes that make a topic a parent of lite topics, and a group a lite group.
#pragma once

#include <keel/services/lite_topics.hpp>
#include <map>

#include "common/text.hpp"

namespace keel {

/// Empty if it is not set.
inline std::string_view attribute_of(const auto& config, const char* name) {
  if (config.attributes.empty()) return {};
  const auto found = config.attributes.find(name);
  return found == config.attributes.end() ? std::string_view{} : found->second;
}

inline bool is_lite_parent(const TopicConfig& topic) { return has_type(topic, "LITE"); }

/// Zero means never.
inline std::int64_t lite_expiration_minutes(const TopicConfig& topic) {
  const auto minutes = parse_number<std::int64_t>(attribute_of(topic, lite_attribute::expiration));
  return std::max<std::int64_t>(minutes.value_or(0), 0);
}

/// Empty for an ordinary group.
inline std::string_view lite_parent(const GroupConfig& group) {
  return attribute_of(group, lite_attribute::parent);
}

/// Whether its members share all of the parent's lite topics, and subscribe to none.
inline bool is_wildcard(const GroupConfig& group) {
  return group.attributes.contains(lite_attribute::wildcard);
}

/// RocketMQ allows -1 for no limit, but its Java client then refuses every subscription.
inline std::int32_t lite_quota(std::string_view attribute) {
  const std::int64_t given = parse_number<std::int64_t>(attribute).value_or(default_lite_quota);
  return given < 0 || given > max_lite_quota ? max_lite_quota : static_cast<std::int32_t>(given);
}

/// The settings of a group that a consumer of lite topics creates by using it.
inline GroupConfig new_lite_group(std::string_view parent) {
  return {.ordered = true, .attributes = {{lite_attribute::parent, std::string{parent}}}};
}

}  // namespace keel
