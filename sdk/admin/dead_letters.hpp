// Messages whose retries were used up. A group's offset on its own dead-letter topic marks how many
// have been redriven, and those are left out below.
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
  /// If set, only this message. The mark stays, so it is still listed.
  std::string id = {};
  /// Sends each to its topic, where every group gets it, instead of retrying it for this group.
  bool to_topic = false;
};

Result<Json> redrive(Cluster& cluster, const Redrive& redrive, const OnProgress& on_progress);

}  // namespace keel::admin
