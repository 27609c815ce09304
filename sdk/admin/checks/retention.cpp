// Checks for consumer groups that have lost messages to retention, or soon will.

#include <fmt/core.h>

#include <keel/names.hpp>

#include "admin/findings.hpp"

namespace keel::admin {
namespace {

std::string time_text(client::Time time) {
  const Json text = time_json(time);
  return text.is_string() ? text.get<std::string>() : "an unknown time";
}

}  // namespace

void check_retention(const Survey& survey, Findings& findings) {
  for (const RetentionEntry& entry : survey.retention) {
    const std::string subject =
        fmt::format("group {} on {} on {}", entry.group, entry.topic, entry.broker);
    const std::string remedy =
        entry.topic == dead_letter_topic(entry.group)
            ? fmt::format("Redrive its dead letters with `keel dlq redrive {}`.", entry.group)
            : "Let the group catch up, skip the messages with `keel group reset`, or delete the "
              "group if nobody needs it.";
    if (entry.held > 0) {
      findings.push_back(
          {"retention held back", subject,
           fmt::format("{} messages that it has not finished are past the default retention. They "
                       "start to be deleted at {}, or once a replica's disk is half full.",
                       entry.held, time_text(entry.held_until)),
           remedy});
    }
    if (entry.is_recent) {
      findings.push_back(
          {"expired unread", subject,
           fmt::format(
               "Retention has deleted {} messages that it had not finished, the last at {}.",
               entry.expired_unread, time_text(entry.last_expired_at)),
           "They cannot be brought back. To lose no more, keep the group running and redrive its "
           "dead letters, or raise the retention. `keel topic describe` shows whether that is the "
           "topic's own, or the log's, which is set in the storage's table."});
    }
  }
}

}  // namespace keel::admin
