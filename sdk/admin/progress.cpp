#include "admin/progress.hpp"

#include <keel/names.hpp>
#include <set>

#include "client/queue_json.hpp"

namespace keel::admin {
namespace {

std::int64_t whole_number(JsonValue value) { return value.as<std::int64_t>().value_or(0); }

}  // namespace

Result<std::map<Queue, QueueRange>> queue_ranges_of(Cluster& cluster, const std::string& topic) {
  const auto brokers = cluster.brokers_of(topic, Replica::master_or_slave);
  if (!brokers) return brokers.error();
  return queue_ranges_of(cluster, *brokers, topic);
}

Result<std::map<Queue, QueueRange>> queue_ranges_of(Cluster& cluster,
                                                    const std::vector<Broker>& brokers,
                                                    const std::string& topic) {
  std::map<Queue, QueueRange> ranges;
  for (const Broker& broker : brokers) {
    const auto stats = cluster.read(broker, requests::TopicStats{topic});
    if (!stats) return stats.error();
    for (const auto& [queue, range] : (*stats)["offsetTable"].members()) {
      ranges[client::queue_from_json(queue)] = {
          whole_number(range["minOffset"]), whole_number(range["maxOffset"]),
          client::Time{client::Duration{whole_number(range["lastUpdateTimestamp"])}}};
    }
  }
  return ranges;
}

Result<std::set<std::string>> readers_of(Cluster& cluster, const std::vector<Broker>& brokers,
                                         const std::string& topic) {
  std::set<std::string> names;
  for (const Broker& broker : brokers) {
    const auto list = cluster.read(broker, requests::GroupsOfTopic{topic});
    if (!list && list.error().cause == Cause::no_such_topic) continue;
    if (!list) return list.error();
    for (const JsonValue name : (*list)["groupList"].items()) names.emplace(name.text());
  }
  return names;
}

Result<Positions> positions_of(Cluster& cluster, const std::vector<Broker>& brokers,
                               const std::string& group, const std::string& topic) {
  Positions positions;
  for (const Broker& broker : brokers) {
    const auto stats = cluster.read(broker, requests::ConsumeStats{group, topic});
    if (!stats) return stats.error();
    add_positions((*stats)["offsetTable"], topic.empty() ? dead_letter_topic(group) : "",
                  positions);
  }
  return positions;
}

void add_positions(JsonValue table, std::string_view left_out, Positions& positions) {
  for (const auto& [name, entry] : table.members()) {
    Queue queue = client::queue_from_json(name);
    if (queue.topic == left_out) continue;
    positions[std::move(queue)] = {
        .offset = whole_number(entry["consumerOffset"]),
        .end = whole_number(entry["brokerOffset"]),
        .delivered = whole_number(entry["pullOffset"]),
        .pops = !entry["keelPops"].is_null(),
        .fault = std::string{entry["keelFault"].text()},
        .exact_lag = entry["keelLag"].as<std::int64_t>(),
        .is_out_of_order = !entry["keelOutOfOrder"].is_null(),
        .stranded = whole_number(entry["keelStranded"]),
        .waiting_retries = whole_number(entry["keelWaitingRetries"]),
        .unsubscribed_from = entry["keelUnsubscribedFrom"].as<QueueOffset>(),
        .lag_age_ms = entry["keelLagAge"].as<std::int64_t>(),
        .last_reader = std::string{entry["keelLastReader"].text()}};
  }
}

LagFigures total_lag(const Positions& positions) {
  LagFigures lag;
  for (const auto& [queue, position] : positions) lag += position.lag_figures();
  return lag;
}

std::int64_t waiting_retries(const Positions& positions) {
  std::int64_t count = 0;
  for (const auto& [queue, position] : positions) count += position.waiting_retries;
  return count;
}

Result<std::int64_t> count_retries(Cluster& cluster, const std::vector<Broker>& brokers,
                                   const std::string& group) {
  Result<Positions> positions = positions_of(cluster, brokers, group);
  if (!positions) return positions.error();
  std::erase_if(*positions, [&](const auto& one) { return one.first.topic != retry_topic(group); });
  return total_lag(*positions).messages + waiting_retries(*positions);
}

}  // namespace keel::admin
