// Reads the attributes that give a topic, or a consumer group's dead letters, their own retention.
#pragma once

#include <keel/services/catalog.hpp>
#include <limits>
#include <optional>
#include <string>

#include "common/lite_rules.hpp"
#include "common/text.hpp"

namespace keel {

inline constexpr TimeMs kept_forever = std::numeric_limits<TimeMs>::max();
inline constexpr TimeMs shortest_retention_ms = 1'000;
inline constexpr std::int64_t least_retention_bytes = 1'024;

/// A time is a number of milliseconds or "forever", and a size is a number of bytes.
namespace retention_attribute {
inline constexpr const char* time = "keel.retention";
inline constexpr const char* size = "keel.retention.size";
/// These two are a consumer group's. The broker copies them to its dead-letter topic.
inline constexpr const char* dead_letter_time = "keel.dlq.retention";
inline constexpr const char* dead_letter_size = "keel.dlq.retention.size";
/// RocketMQ's own, in hours.
inline constexpr const char* reserve_hours = "reserve.time";
}  // namespace retention_attribute

inline std::optional<TimeMs> parse_retention(std::string_view attribute) {
  return attribute == "forever" ? kept_forever : parse_number<TimeMs>(attribute);
}

inline std::string spell_retention(TimeMs time) {
  return time == kept_forever ? "forever" : std::to_string(time);
}

/// How one topic's retention differs from the log's.
struct TopicRetention {
  std::optional<TimeMs> time_ms = {};
  std::optional<std::int64_t> bytes = {};
  /// The time comes from `reserve.time` alone, so it takes nothing that the log still holds.
  bool only_lengthens = false;

  bool is_set() const { return time_ms || bytes; }
  bool operator==(const TopicRetention&) const = default;
};

/// What a broker can offer its topics.
struct RetentionRules {
  /// Unset if the storage does not delete by age.
  std::optional<TimeMs> log_retention_ms = {};
  bool has_archive = false;

  bool needs_archive(TimeMs time) const {
    return time == kept_forever || time > log_retention_ms.value_or(kept_forever);
  }

  TopicRetention of(const TopicConfig& topic) const {
    constexpr TimeMs hour_ms = 3'600'000;
    if (topic.attributes.empty()) return {};
    TopicRetention own{parse_retention(attribute_of(topic, retention_attribute::time)),
                       parse_number<std::int64_t>(attribute_of(topic, retention_attribute::size))};
    const TimeMs hours =
        parse_number<TimeMs>(attribute_of(topic, retention_attribute::reserve_hours)).value_or(0);
    if (!has_archive || hours <= 0) return own;
    const TimeMs reserved = hours > kept_forever / hour_ms ? kept_forever : hours * hour_ms;
    if (reserved <= own.time_ms.value_or(log_retention_ms.value_or(0))) return own;
    return {reserved, own.bytes, !own.time_ms};
  }
};

}  // namespace keel
