// How far queues reach, and how far groups have read them.
#pragma once

#include <optional>
#include <set>
#include "admin/cluster.hpp"

namespace keel::admin {

struct QueueRange {
  QueueOffset start = 0;
  QueueOffset end = 0;
  client::Time last_stored = {};
};

struct QueuePosition {
  /// The group's first unfinished message.
  QueueOffset offset = 0;
  QueueOffset end = 0;
  /// The first that it has not been given.
  QueueOffset delivered = 0;
  /// Only Keel tells these: whether it pops, and why its reads of the topic fail.
  bool pops = false;
  std::string fault = {};

  /// Set if the broker knows better than the offsets.
  std::optional<std::int64_t> exact_lag = {};
  /// Only Keel tells that the topic is FIFO, and that the group does not keep its order.
  bool is_out_of_order = false;
  /// Only Keel tells, in queue 0, what the group had not finished of the topic's removed queues.
  std::int64_t stranded = 0;
  /// Only Keel tells, in queue 0 of a retry topic, how many retries are not due yet.
  std::int64_t waiting_retries = 0;
  /// Only Keel tells where a lite group starts in the lite topics that it has not subscribed to.
  std::optional<QueueOffset> unsubscribed_from = {};

  std::int64_t lag() const { return exact_lag.value_or(std::max<std::int64_t>(end - offset, 0)); }
};

Result<std::map<Queue, QueueRange>> queue_ranges_of(Cluster& cluster, const std::string& topic);
Result<std::map<Queue, QueueRange>> queue_ranges_of(Cluster& cluster,
                                                    const std::vector<Broker>& brokers,
                                                    const std::string& topic);

/// The consumer groups that these brokers know to read the topic. A name server goes on listing a
/// broker that has lost the topic, and that one is left out.
Result<std::set<std::string>> readers_of(Cluster& cluster, const std::vector<Broker>& brokers,
                                         const std::string& topic);

/// On one topic, or with none named, on all that it reads. That includes its retry topic, but not
/// its dead letters.
Result<std::map<Queue, QueuePosition>> positions_of(Cluster& cluster,
                                                    const std::vector<Broker>& brokers,
                                                    const std::string& group,
                                                    const std::string& topic = {});

std::int64_t total_lag(const std::map<Queue, QueuePosition>& positions);

struct Reset {
  std::string group;
  /// Empty: all that the group reads, apart from its retry topic.
  std::string topic;
  client::Start to;
  bool is_dry_run = false;
};

/// A row for each queue. Running members follow.
Result<Json> reset_group(Cluster& cluster, const Reset& reset);

}  // namespace keel::admin
