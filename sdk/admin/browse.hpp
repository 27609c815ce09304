// Reading a topic page by page, with no consumer group.
#pragma once

#include "admin/search.hpp"

namespace keel::admin {

struct Browse {
  std::string topic;
  /// Where the first page starts. Newest first, it starts with the last message stored at or before
  /// a time, and both `first` and `last` mean the topic's end.
  client::Start from = client::Start::first();
  /// A queue needs its broker group, unless the topic is on only one. An offset needs its queue,
  /// takes the place of `from`, and is the first that is listed in either direction.
  MessagePlace place = {};
  client::Filter filter = {};
  Paging paging = {};
  /// For a dead-letter topic: leaves out what was redriven or discarded, and sets `total`.
  bool only_dead_letters = false;
};

/// One page, merged over the queues by store time. Each call does bounded work, so a filtered page
/// may be short or empty and still have a `next`. Newest first needs Keel.
Result<MessagePage> browse_topic(Cluster& cluster, const Browse& browse);

/// What has arrived since the call that gave `paging.after`, and without that nothing. `next` is
/// always set. If more than `paging.count` arrived, it gives the newest, and counts the others as
/// `skipped`, whether or not the filter would select them. It ignores `from`, and needs Keel.
Result<MessagePage> follow_topic(Cluster& cluster, const Browse& browse);

}  // namespace keel::admin
