// What retention has taken from consumer groups, and what it keeps for them.
#pragma once

#include "admin/cluster.hpp"

namespace keel::admin {

/// Of one consumer group and topic, on one broker.
struct RetentionEntry {
  std::string broker;
  std::string group;
  std::string topic;
  std::int64_t expired_unread = 0;
  client::Time last_expired_at = {};
  /// It was within the last 72 hours, by the broker's clock.
  bool is_recent = false;
  std::int64_t held = 0;
  client::Time held_until = {};
};

/// Only the entries with a loss or a hold; those of all groups if none is named. Apache's brokers
/// give none.
Result<std::vector<RetentionEntry>> retention_on(Cluster& cluster,
                                                 const std::vector<Broker>& brokers,
                                                 const std::string& group = {});

/// Adds "expired_unread" and "retention" to the description of a group.
Status describe_retention(Cluster& cluster, const std::vector<Broker>& brokers,
                          const std::string& group, Json& report);

}  // namespace keel::admin
