// Creating, changing and deleting consumer groups.
#pragma once

#include <optional>

#include "admin/cluster.hpp"
#include "admin/own_retention.hpp"

namespace keel::admin {

/// What is unset stays as it is. admin/setting_values.hpp reads the values from text.
struct GroupChange {
  std::string name;
  std::optional<bool> enabled = {};
  std::optional<bool> broadcast = {};
  std::optional<bool> fifo = {};
  /// Up to `most_retries`.
  std::optional<std::int32_t> max_retries = {};
  /// Keel's alone. An empty allocator unbinds the group, and a start is one of `start_words`.
  std::optional<std::string> allocator = {};
  std::optional<std::string> start = {};
  /// An empty parent makes it an ordinary group. A model is one of `lite_model_words`.
  std::optional<std::string> lite_parent = {};
  std::optional<std::string> lite_model = {};
  /// Where it is unset, a group that is new on a broker group takes what it has on the others.
  RetentionChange dead_letter_retention = {};
  /// Even if dead letters are past a shorter retention.
  bool force = false;
  /// Fails if any broker group has the group already.
  bool only_new = false;
};

/// On every broker group, creating it where it is missing.
Result<Json> set_group(Cluster& cluster, const GroupChange& change);

/// With its offsets, retries and dead letters. Unless `force`, not while it has members, retries,
/// or dead letters that were not redriven.
Result<Json> delete_group(Cluster& cluster, const std::string& name, bool force);

}  // namespace keel::admin
