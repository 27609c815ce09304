#include "admin/own_retention.hpp"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <keel/names.hpp>

#include "admin/archive.hpp"
#include "admin/force.hpp"
#include "common/units.hpp"

namespace keel::admin {
namespace {

void set_or_erase(Attributes& attributes, const char* name,
                  const std::optional<std::string>& value) {
  if (!value) return;
  attributes.erase(name);
  if (!value->empty()) attributes.emplace(name, *value);
}

std::string duration_text(TimeMs time) {
  return time == kept_forever ? "forever" : format_quantity(time, duration_units);
}

std::string size_text(std::int64_t bytes) { return format_quantity(bytes, size_units); }

Json retention_json(const RetentionRules& rules, const TopicRetention& own, std::string_view owner,
                    const std::string& prefix) {
  const std::optional<TimeMs> time = own.time_ms ? own.time_ms : rules.log_retention_ms;
  Json shown = Json::object();
  shown[prefix + "retention"] = time ? Json(duration_text(*time)) : Json{};
  shown[prefix + "retention_size"] = own.bytes ? Json(size_text(*own.bytes)) : Json{};
  shown[prefix + "retention_from"] = own.time_ms ? owner : "log";
  return shown;
}

Result<RetentionRules> rules_for_change(Cluster& cluster, const Broker& broker) {
  const Result<Keeping> keeping = keeping_on(cluster, broker);
  if (keeping) return keeping->rules;
  // A right on one topic gives none to see the broker. These rules assume that most can be lost.
  if (keeping.error().cause == Cause::forbidden) return RetentionRules{.has_archive = true};
  if (keeping.error().cause != Cause::unsupported) return keeping.error();
  return Error{Cause::unsupported,
               fmt::format("nothing is changed, because broker {} has one retention for all "
                           "topics. A retention for each topic needs Keel 0.2.0 or later.",
                           broker.name)};
}

Result<std::int64_t> messages_on(Cluster& cluster, const Broker& broker, const std::string& topic) {
  const auto stats = cluster.read(broker, requests::TopicStats{topic});
  if (!stats && stats.error().cause == Cause::no_such_topic) return std::int64_t{0};
  if (!stats) return stats.error();
  std::int64_t messages = 0;
  for (const auto& [queue, range] : (*stats)["offsetTable"].members()) {
    messages += range["maxOffset"].as<std::int64_t>().value_or(0) -
                range["minOffset"].as<std::int64_t>().value_or(0);
  }
  return messages;
}

/// Sentences that say what the step can delete. Empty if it deletes nothing.
Result<std::string> risk_of(Cluster& cluster, const std::string& topic, const TopicStep& step,
                            const RetentionRules& rules) {
  const TopicRetention before = rules.of(step.before);
  const TopicRetention after = rules.of(step.after);
  if (!shortens(rules, before, after)) return std::string{};
  const Result<std::int64_t> messages = messages_on(cluster, step.broker, topic);
  if (!messages) return messages.error();
  if (*messages == 0) return std::string{};
  return fmt::format(
      " On {}, the retention of topic \"{}\" would go from {} to {}{}, which can delete messages "
      "at once and for good. It has {} there.",
      step.broker.name, topic, retention_text(rules, before), after.is_set() ? "" : "the log's, ",
      retention_text(rules, after), *messages);
}

}  // namespace

void change_topic_retention(Attributes& attributes, const RetentionChange& change) {
  // RocketMQ's attribute would otherwise lengthen the time that was asked for.
  if (change.time) attributes.erase(retention_attribute::reserve_hours);
  set_or_erase(attributes, retention_attribute::time, change.time);
  set_or_erase(attributes, retention_attribute::size, change.size);
}

void change_dead_letter_retention(Attributes& attributes, const RetentionChange& change) {
  set_or_erase(attributes, retention_attribute::dead_letter_time, change.time);
  set_or_erase(attributes, retention_attribute::dead_letter_size, change.size);
}

Attributes retention_attributes(const Attributes& all) {
  Attributes chosen;
  for (const char* name :
       {retention_attribute::time, retention_attribute::size, retention_attribute::reserve_hours,
        retention_attribute::dead_letter_time, retention_attribute::dead_letter_size}) {
    if (const auto found = all.find(name); found != all.end()) chosen.insert(*found);
  }
  return chosen;
}

Result<Attributes> shared_retention(const std::vector<Attributes>& holders,
                                    std::string_view subject) {
  Attributes shared;
  for (const Attributes& holder : holders) {
    const Attributes own = retention_attributes(holder);
    if (shared.empty()) shared = own;
    if (own.empty() || own == shared) continue;
    return Error{Cause::invalid_argument,
                 fmt::format("nothing is changed, because the retention of {} differs between the "
                             "broker groups that have it. Give the retention and its size.",
                             subject)};
  }
  return shared;
}

RetentionRules shown_rules(Cluster& cluster, const Broker& broker) {
  const Result<Keeping> keeping = keeping_on(cluster, broker);
  return keeping ? keeping->rules : RetentionRules{};
}

Json topic_retention_json(const RetentionRules& rules, const TopicConfig& topic) {
  const TopicRetention own = rules.of(topic);
  const bool is_reserved = own.time_ms != RetentionRules{}.of(topic).time_ms;
  return retention_json(rules, own, is_reserved ? retention_attribute::reserve_hours : "topic", "");
}

Json dead_letter_retention_json(Cluster& cluster, const Broker& broker, const std::string& group,
                                const GroupConfig& config) {
  const RetentionRules rules = shown_rules(cluster, broker);
  const TopicRetention of_group = dead_letter_retention_of(config);
  const std::optional<TopicConfig> topic = dead_letter_topic_on(cluster, broker, group);
  const TopicRetention own = topic ? rules.of(*topic) : of_group;
  return retention_json(rules, own, own.time_ms == of_group.time_ms ? "group" : "topic",
                        "dead_letter_");
}

std::optional<TopicConfig> dead_letter_topic_on(Cluster& cluster, const Broker& broker,
                                                const std::string& group) {
  const std::string name = dead_letter_topic(group);
  const auto config =
      cluster.read(broker, requests::GetTopicConfig{.topic = name, .is_logical = true});
  if (!config) return std::nullopt;
  return TopicConfig{.attributes = from_dialect(config->root()).value("attributes", Attributes{})};
}

std::string retention_text(const RetentionRules& rules, const TopicRetention& own) {
  const std::optional<TimeMs> time = own.time_ms ? own.time_ms : rules.log_retention_ms;
  std::string text = time ? duration_text(*time) : "as long as the log lasts";
  if (own.bytes) text += " within " + size_text(*own.bytes);
  return text;
}

Result<std::size_t> check_retention_steps(Cluster& cluster, const std::string& topic,
                                          const std::vector<TopicStep>& steps, bool force) {
  std::size_t first = 0;
  std::string risks;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Result<RetentionRules> rules = rules_for_change(cluster, steps[i].broker);
    if (!rules) return rules.error();
    const std::optional<TimeMs> time = rules->of(steps[i].after).time_ms;
    if (time && !rules->has_archive && rules->needs_archive(*time)) first = i;
    if (force) continue;
    const Result<std::string> risk = risk_of(cluster, topic, steps[i], *rules);
    if (!risk) return risk.error();
    risks += *risk;
  }
  if (!risks.empty()) return needs_force("nothing is changed." + risks);
  return first;
}

Error stopped_at(const Broker& broker, const Error& error, const Json& done) {
  if (done.empty()) {
    return {error.cause, fmt::format("stopped at {}, and changed no other broker group: {}",
                                     broker.name, error.message)};
  }
  return {error.cause, fmt::format("changed only {}, and stopped at {}, so run this again: {}",
                                   fmt::join(done.get<std::vector<std::string>>(), ","),
                                   broker.name, error.message)};
}

}  // namespace keel::admin
