// Tells whether a change of a topic's or a consumer group's settings can delete messages.
#pragma once

#include "common/retention_rules.hpp"

namespace keel {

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
