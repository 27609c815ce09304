// Messages whose retries were used up. Those that were redriven or discarded are left out below.
#pragma once

#include "admin/cluster.hpp"
#include "admin/message_page.hpp"

namespace keel::admin {

Result<std::int64_t> count_dead_letters(Cluster& cluster, const std::string& group);

/// A row for each group that has any.
Result<Json> list_groups_with_dead_letters(Cluster& cluster);

struct DeadLetterList {
  std::string group;
  /// These three are as in `Browse`. The time is that at which the message died.
  client::Start from = client::Start::first();
  client::Filter filter = {};
  Paging paging = {};
};

/// One page, with `total`. Each message has a `ref`, and the topic that it was sent to.
Result<MessagePage> list_dead_letters(Cluster& cluster, const DeadLetterList& list);

struct Redrive {
  std::string group;
  /// If set, only this message.
  std::string id = {};
  /// Sends each to its topic, where every group gets it, instead of retrying it for this group.
  bool to_topic = false;
  /// In place of an id: only the dead letters with these refs, of which there are at most 1,000. It
  /// fails with `not_found` if none of them is still a dead letter. It needs Keel.
  std::vector<std::string> refs = {};
};

/// A Keel broker does it in atomic steps. With Apache's, a failure can repeat a message, and one
/// that was redriven by its id stays listed.
Result<Json> redrive(Cluster& cluster, const Redrive& redrive, const OnProgress& on_progress);

struct Discard {
  std::string group;
  /// Exactly one of these three. The first two are as in `Redrive`.
  std::string id = {};
  std::vector<std::string> refs = {};
  bool all = false;
};

/// Gives the "group", and how many were "discarded". It needs Keel.
Result<Json> discard_dead_letters(Cluster& cluster, const Discard& discard,
                                  const OnProgress& on_progress);

}  // namespace keel::admin
