// Shows and changes the retention that a topic, or a consumer group's dead letters, have of their
// own.
#pragma once

#include <map>
#include <optional>

#include "admin/cluster.hpp"
#include "common/retention_changes.hpp"

namespace keel::admin {

using Attributes = std::map<std::string, std::string>;

/// Each that is set is the attribute's new value, or is empty to go back to the log's retention.
struct RetentionChange {
  std::optional<std::string> time = {};
  std::optional<std::string> size = {};

  bool is_set() const { return time || size; }
};

void change_topic_retention(Attributes& attributes, const RetentionChange& change);
void change_dead_letter_retention(Attributes& attributes, const RetentionChange& change);

/// Only the attributes that concern retention.
Attributes retention_attributes(const Attributes& all);

/// Those that `holders` have, for a broker group that lacks the topic or consumer group. A holder
/// that has none is left out, and it fails if the others differ. `subject` is for that error.
Result<Attributes> shared_retention(const std::vector<Attributes>& holders,
                                    std::string_view subject);

/// For showing a retention. A broker that does not tell has no log retention and no archive.
RetentionRules shown_rules(Cluster& cluster, const Broker& broker);

/// "retention", "retention_size", and "retention_from", which is where the time comes from.
Json topic_retention_json(const RetentionRules& rules, const TopicConfig& topic);

/// The same, each after "dead_letter_". The dead-letter topic's own settings are those in force,
/// once it exists.
Json dead_letter_retention_json(Cluster& cluster, const Broker& broker, const std::string& group,
                                const GroupConfig& config);

/// With only its attributes. Unset if it does not exist, or the broker does not show it.
std::optional<TopicConfig> dead_letter_topic_on(Cluster& cluster, const Broker& broker,
                                                const std::string& group);

/// Such as "365d", "3d within 10GiB", or "as long as the log lasts".
std::string retention_text(const RetentionRules& rules, const TopicRetention& own);

/// A change of one topic on one broker group.
struct TopicStep {
  Broker broker;
  TopicConfig before;
  TopicConfig after;
};

/// Fails unless every broker is Keel, or if a step can delete messages of `topic` and `force` is
/// not set. Otherwise it gives the index of the step to take first: one that its broker will
/// refuse, if there is any, so that the refusal leaves every broker group as it was.
Result<std::size_t> check_retention_steps(Cluster& cluster, const std::string& topic,
                                          const std::vector<TopicStep>& steps, bool force);

/// The error of a change that goes through several broker groups in turn. `done` names those that
/// have the change.
Error stopped_at(const Broker& broker, const Error& error, const Json& done);

}  // namespace keel::admin
