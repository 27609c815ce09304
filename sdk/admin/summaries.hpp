// The figures of all of a broker's topics or consumer groups, fetched in a few pages. Each function
// fails with the cause `unsupported` if a broker does not know the request, as Apache's do not.
#pragma once

#include <optional>

#include "admin/cluster.hpp"

namespace keel::admin {

/// How far a consumer group is behind.
struct LagFigures {
  std::int64_t messages = 0;
  /// The age of the oldest of them. Unset if that is not known.
  std::optional<std::int64_t> age_ms = 0;

  void operator+=(const LagFigures& more);
  /// For the member "lag_seconds".
  Json seconds_json() const;
};

struct GroupFigures {
  /// The client ids of its members.
  std::vector<std::string> members = {};
  /// Unset if the user may not observe the group.
  std::optional<LagFigures> lag = {};
  std::optional<std::int64_t> dead_letters = {};
};

struct TopicFigures {
  std::int64_t messages = 0;
  std::int64_t timers = 0;
  std::int64_t transactions = 0;
  /// The consumer groups that read it.
  std::vector<std::string> groups = {};
};

/// By name. With a topic, it has the groups that read that topic, and only their lag on it.
Result<std::map<std::string, GroupFigures>> group_figures_on(Cluster& cluster, const Broker& broker,
                                                             const std::string& topic = {});

/// By name: all topics, or only the one named, if the broker has it.
Result<std::map<std::string, TopicFigures>> topic_figures_on(Cluster& cluster, const Broker& broker,
                                                             const std::string& topic = {});

/// The number of dead letters of each consumer group that has any, over the whole cluster.
Result<std::map<std::string, std::int64_t>> dead_letter_counts(Cluster& cluster);

}  // namespace keel::admin
