#include "broker/catalog/config_checks.hpp"

#include <algorithm>

#include "broker/state/errors.hpp"
#include "broker/state/message_type.hpp"
#include "broker/state/names.hpp"
#include "broker/state/rows.hpp"
#include "common/lite_rules.hpp"
#include "common/system_topics.hpp"
#include "common/text.hpp"

namespace keel::broker {
namespace {

Status check_attributes(std::string_view kind, std::string_view name, const TextMap& attributes) {
  constexpr std::size_t max_bytes = 4'096;
  std::size_t bytes = 0;
  for (const auto& [key, value] : attributes) bytes += key.size() + value.size();
  if (bytes <= max_bytes) return {};
  return fail(Cause::invalid_argument, "{} \"{}\" has {} bytes of attributes. Keep to {}.", kind,
              name, bytes, max_bytes);
}

Status check_retry_policy(std::string_view group, const RetryPolicy& policy) {
  constexpr std::size_t max_delays = 256;
  constexpr TimeMs longest_ms = 12 * 3'600'000;
  constexpr std::int32_t max_multiplier = 1'000;
  const auto& [delays, multiplier] = policy;
  const auto is_in_range = [](TimeMs delay) { return delay >= 0 && delay <= longest_ms; };
  if (delays.size() > max_delays || !std::ranges::all_of(delays, is_in_range)) {
    return fail(
        Cause::invalid_argument,
        "the retry policy of group \"{}\" is not valid. Give it at most {} delays, each of 0 "
        "to {} ms.",
        group, max_delays, longest_ms);
  }
  const bool grows = multiplier > 0 && multiplier <= max_multiplier && delays.size() == 2 &&
                     delays[0] > 0 && delays[0] <= delays[1];
  if (multiplier == 0 || grows) return {};
  return fail(
      Cause::invalid_argument,
      "the retry policy of group \"{}\" is not valid. Give it an initial delay from 1 ms up to "
      "its longest, and a multiplier from 1 to {}.",
      group, max_multiplier);
}

/// An attribute that is not set passes.
bool is_number_up_to(std::string_view attribute, std::int64_t most) {
  const std::int64_t number = parse_number<std::int64_t>(attribute).value_or(-2);
  return attribute.empty() || (number >= -1 && number <= most);
}

Status check_lite_attributes(std::string_view group, const GroupConfig& config) {
  const auto refuse = [&](const char* attribute, std::string_view rule) {
    return fail(Cause::invalid_argument, "the {} of group \"{}\" must be {}.", attribute, group,
                rule);
  };
  const auto is_one_of = [&](const char* attribute, std::string_view one, std::string_view other) {
    const std::string_view value = attribute_of(config, attribute);
    return value.empty() || value == one || value == other;
  };
  const std::string_view parent = lite_parent(config);
  if (!parent.empty() && (!check_topic_name(parent) || group_of_topic(parent))) {
    return refuse(lite_attribute::parent, "the name of an ordinary topic");
  }
  if (!is_one_of(lite_attribute::model, "Shared", "Exclusive")) {
    return refuse(lite_attribute::model, "Shared or Exclusive");
  }
  for (const char* flag :
       {lite_attribute::rewinds_on_eviction, lite_attribute::rewinds_on_unsubscribe}) {
    if (!is_one_of(flag, "true", "false")) return refuse(flag, "true or false");
  }
  if (is_number_up_to(attribute_of(config, lite_attribute::quota), INT64_MAX)) return {};
  return refuse(lite_attribute::quota, "a whole number from -1 on");
}

}  // namespace

Status check_topic(std::string_view name, const TopicConfig& config) {
  if (Status named = check_topic_name(name); !named) return named;
  if (is_reserved_topic(name)) {
    return fail(Cause::invalid_argument, "topic name \"{}\" is reserved. Choose another.", name);
  }
  if (!is_queue_count(config.read_queues) || !is_queue_count(config.write_queues)) {
    return fail(Cause::invalid_argument,
                "topic \"{}\" cannot have {} read and {} write queues. Use 0 to {}.", name,
                config.read_queues, config.write_queues, max_queues_per_topic);
  }
  if ((config.permissions & ~all_permissions) != 0) {
    return fail(Cause::invalid_argument,
                "topic \"{}\" cannot have permission {}. Use 6 to read and write, 4 to read or 2 "
                "to write.",
                name, config.permissions);
  }
  if (Status typed = check_declared_type(name, config); !typed) return typed;
  if (constexpr int most = 43'200;
      !is_number_up_to(attribute_of(config, lite_attribute::expiration), most)) {
    return fail(Cause::invalid_argument,
                "the {} of topic \"{}\" must be a number of minutes up to {}, or -1 for never.",
                lite_attribute::expiration, name, most);
  }
  return check_attributes("topic", name, config.attributes);
}

Status check_group(std::string_view name, const GroupConfig& config) {
  if (Status named = check_group_name(name); !named) return named;
  if (!is_queue_count(config.retry_queues) || config.max_retries < 0) {
    return fail(Cause::invalid_argument,
                "group \"{}\" cannot have {} retry queues and {} retries. Use 0 to {} queues, and "
                "0 or more retries.",
                name, config.retry_queues, config.max_retries, max_queues_per_topic);
  }
  if (!priority_factor(config)) {
    return fail(Cause::invalid_argument,
                "the {} of group \"{}\" must be a whole number from 0 to 100.",
                priority_factor_attribute, name);
  }
  if (Status valid = check_retry_policy(name, config.retry_policy); !valid) return valid;
  if (Status valid = check_lite_attributes(name, config); !valid) return valid;
  return check_attributes("group", name, config.attributes);
}

std::optional<std::int32_t> priority_factor(const GroupConfig& config) {
  const auto given = config.attributes.find(priority_factor_attribute);
  if (given == config.attributes.end()) return 100;
  const std::optional<std::int32_t> factor = parse_number<std::int32_t>(given->second);
  return factor >= 0 && factor <= 100 ? factor : std::nullopt;
}

}  // namespace keel::broker
