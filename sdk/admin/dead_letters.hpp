// Messages whose retries were used up. Those that have been redriven are left out below.
#pragma once

#include "admin/messages.hpp"

namespace keel::admin {

Result<std::int64_t> count_dead_letters(Cluster& cluster, const std::string& group);

/// A row for each group that has any.
Result<Json> list_groups_with_dead_letters(Cluster& cluster);

/// The oldest, each under the topic that it was sent to.
Result<std::vector<Preview>> list_dead_letters(Cluster& cluster, const std::string& group,
                                               std::size_t most,
                                               std::size_t max_body_bytes = whole_body);

struct Redrive {
  std::string group;
  /// If set, only this message.
  std::string id = {};
  /// Sends each to its topic, where every group gets it, instead of retrying it for this group.
  bool to_topic = false;
};

/// A Keel broker does it in atomic steps. With Apache's, a failure can repeat a message, and one
/// that was redriven by its id stays listed.
Result<Json> redrive(Cluster& cluster, const Redrive& redrive, const OnProgress& on_progress);

}  // namespace keel::admin
