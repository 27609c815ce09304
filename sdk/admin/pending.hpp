// Listing and ending timers and open transactions, on all broker groups. It needs Keel.
#pragma once

#include "admin/cluster.hpp"
#include "common/services/backlogs.hpp"

namespace keel::admin {

struct PendingList {
  PendingKind kind = PendingKind::timer;
  /// Empty: every topic.
  std::string topic = {};
  /// At most PendingQuery::max_count.
  std::int32_t count = 100;
  /// The "next" of the page before. Empty for the first page.
  std::string after = {};
  /// If set, only the messages that have exactly this id, key or tag.
  std::string filter = {};
  bool descending = false;
};

/// One page: the "total", the "timers" or "transactions", and "next", which is null on the last.
/// The total ignores the filter. A filtered page may be short or empty and still have a "next".
Result<Json> list_pending(Cluster& cluster, const PendingList& list);

/// Fails if no broker group holds such a message.
Result<Json> change_pending(Cluster& cluster, const PendingChange& change);

}  // namespace keel::admin
