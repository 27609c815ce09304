// Moves a consumer group to another place, and counts what that skips or repeats.
#pragma once

#include "admin/cluster.hpp"

namespace keel::admin {

struct Reset {
  std::string group;
  /// Empty: all that the group reads, apart from its retry topic.
  std::string topic;
  client::Start to;
  bool is_dry_run = false;
};

/// A row for each queue, whose "skipped" counts the unfinished messages that the group will not
/// get, and "repeated" those that it had passed and will get. Both are null for a broadcasting
/// group, whose members keep their own offsets. Running members follow.
Result<Json> reset_group(Cluster& cluster, const Reset& reset);

}  // namespace keel::admin
