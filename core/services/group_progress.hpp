// Gathers what the broker's parts know of a consumer group's progress.
#pragma once

#include <keel/services/inspecting.hpp>

#include "broker/components.hpp"

namespace keel::services {

/// With no topic named, it covers all that the group reads. `now` is on the wall clock.
GroupProgress progress_of(const broker::Components& parts, const std::string& group,
                          const std::string& only_topic, TimeMs now);

/// As Inspecting::survey_groups.
SummaryPage<GroupSurvey> survey_groups(const broker::Components& parts, const std::string& after,
                                       bool only_faults);

Lag lag_on(const broker::Components& parts, std::string_view group, const std::string& topic);

}  // namespace keel::services
