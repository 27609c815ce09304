// Whether the settings of a topic or a consumer group are valid by themselves.
#pragma once

#include <keel/services/catalog.hpp>
#include <optional>
#include <string_view>

namespace keel::broker {

inline constexpr std::int32_t all_permissions =
    permission::read | permission::write | permission::inherit;

Status check_topic(std::string_view name, const TopicConfig& config);
Status check_group(std::string_view name, const GroupConfig& config);

/// Nothing if the group's attribute is not valid.
std::optional<std::int32_t> priority_factor(const GroupConfig& config);

}  // namespace keel::broker
