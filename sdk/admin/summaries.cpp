#include "admin/summaries.hpp"

#include <keel/names.hpp>

#include "admin/summary_pages.hpp"

namespace keel::admin {

void LagFigures::operator+=(const LagFigures& more) {
  messages += more.messages;
  age_ms = age_ms && more.age_ms ? std::max(age_ms, more.age_ms) : std::nullopt;
}

Json LagFigures::seconds_json() const {
  if (!age_ms) return nullptr;
  return *age_ms == 0 ? Json(0) : Json(static_cast<double>(*age_ms) / 1'000);
}

Result<std::map<std::string, GroupFigures>> group_figures_on(Cluster& cluster, const Broker& broker,
                                                             const std::string& topic) {
  std::map<std::string, GroupFigures> all;
  const Status read =
      for_each_summary(cluster, broker, requests::GroupSummaries{topic}, [&](JsonValue entry) {
        const auto one = remoting::from_json<requests::GroupSummaries::Entry>(entry);
        GroupFigures& figures = all[std::string{one.group}];
        if (one.is_hidden) return Visit::proceed;
        figures.members.assign(one.members.begin(), one.members.end());
        figures.lag = LagFigures{one.lag, one.lag_age_ms};
        figures.dead_letters = std::int64_t{one.dead_letters};
        return Visit::proceed;
      });
  if (!read) return read.error();
  return all;
}

Result<std::map<std::string, TopicFigures>> topic_figures_on(Cluster& cluster, const Broker& broker,
                                                             const std::string& topic) {
  std::map<std::string, TopicFigures> all;
  const Status read =
      for_each_summary(cluster, broker, requests::TopicSummaries{topic}, [&](JsonValue entry) {
        const auto one = remoting::from_json<requests::TopicSummaries::Entry>(entry);
        TopicFigures& figures = all[std::string{one.topic}];
        figures = {one.messages, one.timers, one.transactions};
        figures.groups.assign(one.groups.begin(), one.groups.end());
        return Visit::proceed;
      });
  if (!read) return read.error();
  return all;
}

Result<std::map<std::string, std::int64_t>> dead_letter_counts(Cluster& cluster) {
  const auto brokers = cluster.brokers(Replica::master_or_slave);
  if (!brokers) return brokers.error();
  std::map<std::string, std::int64_t> counts;
  const auto add = [&](JsonValue entry) {
    const auto one = remoting::from_json<requests::TopicSummaries::Entry>(entry);
    if (!one.topic.starts_with(dead_letter_prefix)) return Visit::stop;
    if (one.dead_letters > 0)
      counts[std::string{one.topic.substr(dead_letter_prefix.size())}] += one.dead_letters;
    return Visit::proceed;
  };
  for (const Broker& broker : *brokers) {
    const Status read = for_each_summary(
        cluster, broker, requests::TopicSummaries{.after = dead_letter_prefix}, add);
    if (!read) return read.error();
  }
  return counts;
}

}  // namespace keel::admin
