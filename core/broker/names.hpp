// RocketMQ's rules for naming topics and groups.
#pragma once

#include <keel/result.hpp>
#include <string>
#include <string_view>

namespace keel::broker {

/// Producers that find no route for a topic use this one's, and name it as the model.
inline constexpr std::string_view auto_create_model = "TBW102";

inline constexpr std::string_view retry_prefix = "%RETRY%";

inline std::string retry_topic(std::string_view group) {
  return std::string{retry_prefix}.append(group);
}

Status check_topic_name(std::string_view name);
Status check_group_name(std::string_view name);

/// Whether RocketMQ keeps the name for itself, so that users may not create or change it.
bool is_reserved_topic(std::string_view name);

}  // namespace keel::broker
