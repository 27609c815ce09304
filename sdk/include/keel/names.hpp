// RocketMQ's rules for naming topics and groups.
#pragma once

#include <algorithm>
#include <keel/message.hpp>
#include <string>
#include <string_view>

namespace keel {

/// With "%RETRY%" before it, a group's name must still be a topic's.
inline constexpr std::size_t max_group_bytes = 120;

/// The group under which tools read without joining one. Every broker has it.
inline constexpr std::string_view tools_group = "TOOLS_CONSUMER";

/// Producers that find no route for a topic use this one's, and name it as the model.
inline constexpr std::string_view auto_create_model = "TBW102";

inline constexpr std::string_view retry_prefix = "%RETRY%";
inline constexpr std::string_view dead_letter_prefix = "%DLQ%";

inline std::string retry_topic(std::string_view group) {
  return std::string{retry_prefix}.append(group);
}

inline std::string dead_letter_topic(std::string_view group) {
  return std::string{dead_letter_prefix}.append(group);
}

/// One or more ASCII letters, digits and % _ - |
inline bool is_valid_name(std::string_view name, std::size_t max_bytes) {
  return !name.empty() && name.size() <= max_bytes && std::ranges::all_of(name, [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '%' ||
           c == '_' || c == '-' || c == '|';
  });
}

/// The names that RocketMQ uses for its own workings.
inline bool is_hidden_topic(std::string_view name) {
  return name.starts_with("rmq_sys_") || name == auto_create_model ||
         name == "SCHEDULE_TOPIC_XXXX" || name == "RMQ_SYS_TRANS_HALF_TOPIC" ||
         name == "RMQ_SYS_TRANS_OP_HALF_TOPIC";
}

}  // namespace keel
