// Checks and passes on the attributes that give a retention.
#pragma once

#include "common/retention_changes.hpp"

namespace keel::broker {

/// Each fails if a retention is malformed, or longer than the broker can offer.
Status check_retention(const RetentionRules& rules, std::string_view topic,
                       const TopicConfig& change);
Status check_retention(const RetentionRules& rules, std::string_view group,
                       const GroupConfig& change);

/// Adds to a change of a dead-letter topic what has changed in its consumer group's settings. It
/// has a copy, so that its messages keep their retention if the group is deleted.
void pass_on_retention(const GroupConfig& before, const GroupConfig& after,
                       TopicConfig& dead_letters);

/// The other way, so that the group's settings stay true when the topic itself is changed.
void mirror_retention(const TopicConfig& dead_letters, GroupConfig& group);

}  // namespace keel::broker
