#include "admin/topics.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <keel/names.hpp>
#include <set>

#include "admin/own_retention.hpp"
#include "admin/progress.hpp"
#include "admin/summaries.hpp"
#include "common/system_topics.hpp"

namespace keel::admin {
namespace {

TopicConfig read_config(const Json& settings) {
  return {.read_queues = settings.value("readQueueNums", 0),
          .write_queues = settings.value("writeQueueNums", 0),
          .permissions = settings.value("perm", 0),
          .ordered = settings.value("order", false),
          .attributes = settings.value("attributes", std::map<std::string, std::string>{})};
}

std::string_view access_of(const TopicConfig& config) {
  const bool reads = (config.permissions & permission::read) != 0;
  if ((config.permissions & permission::write) != 0) return reads ? "read_write" : "write";
  return reads ? "read" : "none";
}

/// Adds one broker group's retention to a row that stands for all of them.
void merge_retention(Json& row, const Json& retention) {
  for (const auto& [key, value] : retention.items())
    row[key] = row.value(key, value) == value ? value : Json("differs");
}

bool is_made_by(const Broker& broker, std::string_view topic) {
  return is_system_topic(topic, {broker.name, broker.cluster}) || group_of_topic(topic);
}

/// One topic in the list of all, summed over its broker groups.
struct ListedTopic {
  Json row;
  /// False if a broker does not tell the two below.
  bool has_figures = true;
  std::int64_t messages = 0;
  std::set<std::string> groups = {};
};

Status add_topics_on(Cluster& cluster, const Broker& broker, bool with_system,
                     std::map<std::string, ListedTopic>& listed) {
  const Result<Listing> topics = cluster.topics_on(broker);
  if (!topics) return topics.error();
  auto figures = topic_figures_on(cluster, broker);
  if (!figures && figures.error().cause != Cause::unsupported) return figures.error();
  const RetentionRules rules = shown_rules(cluster, broker);
  for (const auto& [name, settings] : *topics) {
    if (!with_system && is_made_by(broker, name)) continue;
    const TopicConfig config = read_config(settings);
    ListedTopic& topic = listed[name];
    Json& row = topic.row;
    if (row.is_null())
      row = {{"topic", name}, {"queue_count", 0}, {"message_type", message_type_json(config)}};
    row["queue_count"] = row["queue_count"].get<std::int64_t>() + config.read_queues;
    row["brokers"].push_back(broker.name);
    merge_retention(row, topic_retention_json(rules, config));
    topic.has_figures = topic.has_figures && figures;
    if (!figures) continue;
    const TopicFigures& own = (*figures)[name];
    topic.messages += own.messages;
    topic.groups.insert(own.groups.begin(), own.groups.end());
  }
  return {};
}

/// Each consumer group's lag on one topic. It is unset if the user may not observe the group.
using LagByGroup = std::map<std::string, std::optional<LagFigures>>;

/// Apache's brokers name the groups, and have to be asked about each.
Result<LagByGroup> told_lags_on(Cluster& cluster, const Broker& broker, const std::string& topic,
                                std::set<std::string>& names) {
  LagByGroup told;
  const auto figures = group_figures_on(cluster, broker, topic);
  if (figures) {
    for (const auto& [name, one] : *figures) {
      names.insert(name);
      told.emplace(name, one.lag);
    }
    return told;
  }
  if (figures.error().cause != Cause::unsupported) return figures.error();
  auto readers = readers_of(cluster, {broker}, topic);
  if (!readers) return readers.error();
  names.merge(*readers);
  return told;
}

Result<std::optional<LagFigures>> ask_for_lag(Cluster& cluster, const Broker& broker,
                                              const std::string& group, const std::string& topic) {
  const auto positions = positions_of(cluster, {broker}, group, topic);
  if (positions) return std::optional{total_lag(*positions)};
  // A right on a topic gives none on the groups that read it.
  if (positions.error().cause == Cause::forbidden) return std::optional<LagFigures>{};
  return positions.error();
}

Result<LagByGroup> lags_on_topic(Cluster& cluster, const std::vector<Broker>& brokers,
                                 const std::string& topic) {
  std::set<std::string> names;
  std::vector<LagByGroup> told;
  told.reserve(brokers.size());
  for (const Broker& broker : brokers) {
    Result<LagByGroup> lags = told_lags_on(cluster, broker, topic, names);
    if (!lags) return lags.error();
    told.push_back(std::move(*lags));
  }
  LagByGroup sums;
  for (const std::string& name : names) {
    std::optional<LagFigures> sum = LagFigures{};
    for (std::size_t i = 0; i < brokers.size() && sum; ++i) {
      // A group also owes the messages of a broker group that it has yet to read from.
      const Result<std::optional<LagFigures>> part =
          told[i].contains(name) ? told[i].at(name) : ask_for_lag(cluster, brokers[i], name, topic);
      if (!part) return part.error();
      *sum += part->value_or(LagFigures{});
      if (!part->has_value()) sum.reset();
    }
    sums.emplace(name, sum);
  }
  return sums;
}

Json lags_json(const LagByGroup& lags) {
  Json rows = Json::array();
  for (const auto& [name, lag] : lags) {
    rows.push_back({{"group", name},
                    {"lag", lag ? Json(lag->messages) : Json{}},
                    {"lag_seconds", lag ? lag->seconds_json() : Json{}}});
  }
  return rows;
}

/// Null if the lag of any group is hidden from the user.
Json largest_lag_json(const LagByGroup& lags) {
  std::int64_t largest = 0;
  for (const auto& [name, lag] : lags) {
    if (!lag) return nullptr;
    largest = std::max(largest, lag->messages);
  }
  return largest;
}

Json ranges_json(const std::map<Queue, QueueRange>& ranges) {
  Json rows = Json::array();
  for (const auto& [queue, range] : ranges) {
    rows.push_back({{"broker", queue.broker},
                    {"queue", queue.id},
                    {"start", range.start},
                    {"end", range.end},
                    {"last_stored_at", time_json(range.last_stored)}});
  }
  return rows;
}

/// Adds "timers" and "transactions".
Status add_pending_counts(Cluster& cluster, const std::vector<Broker>& brokers,
                          const std::string& name, Json& report) {
  report.update({{"timers", nullptr}, {"transactions", nullptr}});
  TopicFigures sum;
  for (const Broker& broker : brokers) {
    auto figures = topic_figures_on(cluster, broker, name);
    if (!figures) return figures.error().cause == Cause::unsupported ? Status{} : figures.error();
    sum.timers += (*figures)[name].timers;
    sum.transactions += (*figures)[name].transactions;
  }
  report.update({{"timers", sum.timers}, {"transactions", sum.transactions}});
  return {};
}

/// Adds "ordered" and "settings".
Status add_topic_settings(Cluster& cluster, const std::vector<Broker>& brokers,
                          const std::string& name, Json& report) {
  bool is_ordered = false;
  Json shares = Json::array();
  for (const Broker& broker : brokers) {
    const auto config = topic_config_on(cluster, broker, name);
    if (!config) return config.error();
    if (!config->has_value()) continue;
    is_ordered = is_ordered || (*config)->ordered;
    shares.push_back({{"broker", broker.name},
                      {"address", broker.address},
                      {"read_queues", (*config)->read_queues},
                      {"write_queues", (*config)->write_queues},
                      {"access", access_of(**config)},
                      {"message_type", message_type_json(**config)}});
    shares.back().update(topic_retention_json(shown_rules(cluster, broker), **config));
  }
  report["ordered"] = is_ordered;
  report["settings"] = std::move(shares);
  return {};
}

}  // namespace

Result<std::optional<TopicConfig>> topic_config_on(Cluster& cluster, const Broker& broker,
                                                   const std::string& name) {
  const auto config =
      cluster.read(broker, requests::GetTopicConfig{.topic = name, .is_logical = true});
  if (config) return std::optional{read_config(from_dialect(config->root()))};
  if (config.error().cause == Cause::no_such_topic) return std::optional<TopicConfig>{};
  if (config.error().cause != Cause::unsupported) return config.error();

  const Result<Listing> all = cluster.topics_on(broker);  // RocketMQ 4 has only the whole list.
  if (!all) return all.error();
  return all->contains(name) ? std::optional{read_config(all->at(name))} : std::nullopt;
}

Json message_type_json(const TopicConfig& config) {
  const auto type = config.attributes.find(message_type_attribute);
  if (type == config.attributes.end()) return nullptr;
  return type->second == "UNSPECIFIED" ? "mixed" : absl::AsciiStrToLower(type->second);
}

Result<Json> message_type_of(Cluster& cluster, const std::string& name) {
  const auto brokers = cluster.brokers_of(name, Replica::master_or_slave);
  if (!brokers) return brokers.error();
  const auto config = brokers->empty() ? std::optional<TopicConfig>{}
                                       : topic_config_on(cluster, brokers->front(), name);
  if (!config) return config.error();
  return message_type_json(config->value_or(TopicConfig{}));
}

Result<Json> list_topics(Cluster& cluster, bool with_system) {
  const auto brokers = cluster.brokers(Replica::master_or_slave);
  if (!brokers) return brokers.error();
  std::map<std::string, ListedTopic> listed;
  for (const Broker& broker : *brokers) {
    if (const Status added = add_topics_on(cluster, broker, with_system, listed); !added)
      return added.error();
  }
  Json rows = Json::array();
  for (auto& [name, topic] : listed) {
    topic.row["messages"] = topic.has_figures ? Json(topic.messages) : Json{};
    topic.row["group_count"] = topic.has_figures ? Json(topic.groups.size()) : Json{};
    rows.push_back(std::move(topic.row));
  }
  return rows;
}

Result<Json> describe_topic(Cluster& cluster, const std::string& name, Detail detail) {
  const auto brokers = cluster.brokers_of(name, Replica::master_or_slave);
  if (!brokers) return brokers.error();
  Json report{{"topic", name}, {"messages", 0}};
  Status added = add_pending_counts(cluster, *brokers, name, report);
  if (added) added = add_topic_settings(cluster, *brokers, name, report);
  if (!added) return added.error();
  const auto ranges = queue_ranges_of(cluster, *brokers, name);
  if (!ranges) return ranges.error();
  const Result<LagByGroup> lags = lags_on_topic(cluster, *brokers, name);
  if (!lags) return lags.error();

  std::int64_t messages = 0;
  for (const auto& [queue, range] : *ranges) messages += range.end - range.start;
  report["messages"] = messages;
  if (detail == Detail::full) {
    report["queues"] = ranges_json(*ranges);
    report["groups"] = lags_json(*lags);
  } else {
    report["queue_count"] = ranges->size();
    report["group_count"] = lags->size();
    report["unread"] = largest_lag_json(*lags);
  }
  return report;
}

Result<std::int64_t> count_retries_of_readers(Cluster& cluster, const std::string& name) {
  const auto brokers = cluster.brokers_of(name, Replica::master_or_slave);
  if (!brokers) return brokers.error();
  const auto groups = readers_of(cluster, *brokers, name);
  if (!groups) return groups.error();
  std::int64_t all = 0;
  for (const std::string& group : *groups) {
    const Result<std::int64_t> retries = count_retries(cluster, *brokers, group);
    if (!retries) return retries.error();
    all += *retries;
  }
  return all;
}

Result<Json> list_topic_queues(Cluster& cluster, const std::string& name) {
  const auto ranges = queue_ranges_of(cluster, name);
  if (!ranges) return ranges.error();
  return ranges_json(*ranges);
}

Result<Json> list_topic_groups(Cluster& cluster, const std::string& name) {
  const auto brokers = cluster.brokers_of(name, Replica::master_or_slave);
  if (!brokers) return brokers.error();
  const Result<LagByGroup> lags = lags_on_topic(cluster, *brokers, name);
  if (!lags) return lags.error();
  return lags_json(*lags);
}

}  // namespace keel::admin
