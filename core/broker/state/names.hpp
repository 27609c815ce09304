// RocketMQ's rules for naming topics and groups.
#pragma once

#include <keel/names.hpp>
#include <keel/result.hpp>
#include <string_view>

#include "common/system_topics.hpp"

namespace keel::broker {

inline constexpr std::string_view trace_topic = "RMQ_SYS_TRACE_TOPIC";

Status check_topic_name(std::string_view name);
Status check_group_name(std::string_view name);
Status check_lite_topic_name(std::string_view name);
Status check_client_id(std::string_view id);

/// Whether RocketMQ keeps the name for itself, so that users may not create or change it.
bool is_reserved_topic(std::string_view name);

}  // namespace keel::broker
