// How far queues reach, and how far groups have read them.
#pragma once

#include <optional>
#include <set>

#include "admin/cluster.hpp"
#include "admin/summaries.hpp"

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
  /// Only Keel tells the age of the first unfinished message, and the client id of the member that
  /// has locked the queue or was the last to pull it.
  std::optional<std::int64_t> lag_age_ms = {};
  std::string last_reader = {};

  std::int64_t lag() const { return exact_lag.value_or(std::max<std::int64_t>(end - offset, 0)); }
  LagFigures lag_figures() const {
    return lag() == 0 ? LagFigures{} : LagFigures{lag(), lag_age_ms};
  }
};

using Positions = std::map<Queue, QueuePosition>;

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
Result<Positions> positions_of(Cluster& cluster, const std::vector<Broker>& brokers,
                               const std::string& group, const std::string& topic = {});

/// Adds those in a broker's "offsetTable", apart from the queues of the topic `left_out`.
void add_positions(JsonValue table, std::string_view left_out, Positions& positions);

LagFigures total_lag(const Positions& positions);

/// The retries that are not due yet.
std::int64_t waiting_retries(const Positions& positions);

/// The group's retries and redriven messages that it has yet to consume, due or not.
Result<std::int64_t> count_retries(Cluster& cluster, const std::vector<Broker>& brokers,
                                   const std::string& group);

}  // namespace keel::admin
