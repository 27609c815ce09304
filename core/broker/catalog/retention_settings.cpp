#include "broker/catalog/retention_settings.hpp"

#include "broker/retention/archive_use.hpp"
#include "broker/state/errors.hpp"

namespace keel::broker {
namespace {

Status check_retention_attributes(const RetentionRules& rules, std::string_view subject,
                                  const auto& config, const char* time_name,
                                  const char* size_name) {
  const std::optional<TimeMs> time = parse_retention(attribute_of(config, time_name));
  if (config.attributes.contains(time_name) && time.value_or(0) < shortest_retention_ms) {
    return fail(
        Cause::invalid_argument,
        "the retention of {} must be at least 1 s. Give {} as milliseconds, or \"forever\".",
        subject, time_name);
  }
  const auto bytes = parse_number<std::int64_t>(attribute_of(config, size_name));
  if (config.attributes.contains(size_name) && bytes.value_or(0) < least_retention_bytes) {
    return fail(Cause::invalid_argument,
                "the retention size of {} must be at least 1 KiB. Give {} as a number of bytes.",
                subject, size_name);
  }
  return check_is_possible(rules, time, subject);
}

}  // namespace

Status check_retention(const RetentionRules& rules, std::string_view topic,
                       const TopicConfig& change) {
  if (change.attributes.empty()) return {};
  const TopicConfig config = after_change({}, change);
  const std::string_view hours = attribute_of(config, retention_attribute::reserve_hours);
  if (rules.has_archive && !hours.empty() && !parse_number<std::int64_t>(hours)) {
    return fail(Cause::invalid_argument,
                "the {} of topic \"{}\" must be a whole number of hours, or -1 for none.",
                retention_attribute::reserve_hours, topic);
  }
  return check_retention_attributes(rules, fmt::format("topic \"{}\"", topic), config,
                                    retention_attribute::time, retention_attribute::size);
}

Status check_retention(const RetentionRules& rules, std::string_view group,
                       const GroupConfig& change) {
  return check_retention_attributes(rules, fmt::format("the dead letters of group \"{}\"", group),
                                    after_change({}, change), retention_attribute::dead_letter_time,
                                    retention_attribute::dead_letter_size);
}

void pass_on_retention(const GroupConfig& before, const GroupConfig& after,
                       TopicConfig& dead_letters) {
  const auto pass_on = [&](const char* of_group, const char* of_topic) {
    const std::string_view value = attribute_of(after, of_group);
    if (value != attribute_of(before, of_group))
      dead_letters.attributes.insert_or_assign(of_topic, value.empty() ? default_retention : value);
  };
  pass_on(retention_attribute::dead_letter_time, retention_attribute::time);
  pass_on(retention_attribute::dead_letter_size, retention_attribute::size);
}

void mirror_retention(const TopicConfig& dead_letters, GroupConfig& group) {
  const auto mirror = [&](const char* of_topic, const char* of_group) {
    const std::string_view value = attribute_of(dead_letters, of_topic);
    group.attributes.erase(of_group);
    if (!value.empty()) group.attributes.emplace(of_group, value);
  };
  mirror(retention_attribute::time, retention_attribute::dead_letter_time);
  mirror(retention_attribute::size, retention_attribute::dead_letter_size);
}

}  // namespace keel::broker
