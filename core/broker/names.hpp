// RocketMQ's rules for naming topics and groups.
#pragma once

#include <keel/result.hpp>
#include <string>
#include <string_view>

namespace keel::broker {

/// Producers that find no route for a topic use this one's, and name it as the model.
inline constexpr std::string_view auto_create_model = "TBW102";

/// Where half messages go that their producers never decided.
inline constexpr std::string_view undecided_topic = "TRANS_CHECK_MAX_TIME_TOPIC";
inline constexpr std::string_view trace_topic = "RMQ_SYS_TRACE_TOPIC";
/// Follows the cluster's name.
inline constexpr std::string_view reply_topic_suffix = "_REPLY_TOPIC";

inline constexpr std::string_view retry_prefix = "%RETRY%";

inline std::string retry_topic(std::string_view group) {
  return std::string{retry_prefix}.append(group);
}

inline std::string dead_letter_topic(std::string_view group) {
  return std::string{"%DLQ%"}.append(group);
}

Status check_topic_name(std::string_view name);
Status check_group_name(std::string_view name);
Status check_client_id(std::string_view id);

/// Whether RocketMQ keeps the name for itself, so that users may not create or change it.
bool is_reserved_topic(std::string_view name);

}  // namespace keel::broker
