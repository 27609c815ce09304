// Changing, describing and deleting consumer groups.
#pragma once

#include <optional>

#include "admin/cluster.hpp"
#include "admin/own_retention.hpp"

namespace keel::admin {

struct Group {
  /// The brokers that have the group, and its settings on each.
  std::vector<Broker> brokers;
  std::vector<Json> settings;
};

/// Fails if no broker has it.
Result<Group> find_group(Cluster& cluster, const std::string& name, Replica replica);

/// Fails if it has members.
Status check_stopped(Cluster& cluster, const Group& group, const std::string& name);

/// What is unset stays as it is.
struct GroupChange {
  std::string name;
  std::optional<bool> enabled = {};
  std::optional<bool> broadcast = {};
  std::optional<bool> fifo = {};
  std::optional<std::int32_t> max_retries = {};
  /// Keel's alone. An empty allocator unbinds the group; a start is "rocketmq", "first" or "last".
  std::optional<std::string> allocator = {};
  std::optional<std::string> start = {};
  /// An empty parent makes it an ordinary group. A model is "shared", "exclusive" or "wildcard".
  std::optional<std::string> lite_parent = {};
  std::optional<std::string> lite_model = {};
  /// Where it is unset, a group that is new on a broker group takes what it has on the others.
  RetentionChange dead_letter_retention = {};
  /// Even if dead letters are past a shorter retention.
  bool force = false;
};

/// On every broker group, creating it where it is missing.
Result<Json> set_group(Cluster& cluster, const GroupChange& change);

/// With its offsets, retries and dead letters. Unless `force`, not while it has members, retries,
/// or dead letters that were not redriven.
Result<Json> delete_group(Cluster& cluster, const std::string& name, bool force);

/// `with_system`: also those of the brokers and their tools.
Result<Json> list_groups(Cluster& cluster, bool with_system);
Result<Json> describe_group(Cluster& cluster, const std::string& name);

}  // namespace keel::admin
