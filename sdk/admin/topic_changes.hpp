// Creating, changing, purging and deleting topics.
#pragma once

#include <optional>

#include "admin/cluster.hpp"
#include "admin/own_retention.hpp"

namespace keel::admin {

/// What is unset stays as it is, or has its default in a new topic. admin/setting_values.hpp reads
/// the values from text.
struct TopicChange {
  std::string name;
  /// Each, if set, narrows the broker groups that are changed.
  std::string broker = {};
  std::string cluster = {};

  /// On each broker group, from 1 to `max_queues_per_topic`.
  std::optional<std::int32_t> queues = {};
  /// Unset: as many as `queues`, unless the topic has fewer already because it is being drained.
  std::optional<std::int32_t> write_queues = {};
  std::optional<std::int32_t> permissions = {};
  /// One of `message_type_words`.
  std::string type = {};
  /// Where it is unset, a topic that is new on a broker group takes the retention that it has on
  /// the others, or else that of the topic `retention_model`.
  RetentionChange retention = {};
  std::string retention_model = {};
  /// Even if messages are left in queues that nobody can read, or are past a shorter retention.
  bool force = false;
  /// Creating fails if any broker group has the topic.
  bool only_new = false;

  bool has_settings() const {
    return queues || write_queues || permissions || !type.empty() || retention.is_set();
  }
};

inline constexpr std::string_view deletion_would_be_partial =
    "nothing is deleted, because {} is stopped, and would come back with its part. Start it, or "
    "retire it with `keel cluster forget`.";

/// Each returns, with the broker groups that it changed, once the name server routes by the change.
/// Creating leaves alone those that have the topic with these settings.
Result<Json> create_topic(Cluster& cluster, const TopicChange& change);
Result<Json> update_topic(Cluster& cluster, const TopicChange& change);
Result<Json> delete_topic(Cluster& cluster, const std::string& name);

/// On every broker group that has it, or on the one named. It says how many messages, timers and
/// transactions went. It needs Keel.
Result<Json> purge_topic(Cluster& cluster, const std::string& name, const std::string& only_broker);

}  // namespace keel::admin
