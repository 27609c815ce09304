#include "admin/progress.hpp"

#include <fmt/core.h>

#include <keel/names.hpp>
#include <set>

#include "admin/groups.hpp"
#include "client/queue_json.hpp"
#include "client/queue_reader.hpp"

namespace keel::admin {
namespace {

using Targets = std::map<Queue, QueueOffset>;

std::int64_t whole_number(JsonValue value) { return value.as<std::int64_t>().value_or(0); }

std::int64_t reset_time(const client::Start& to) {
  if (to.kind == client::Start::Kind::time) return to.time.time_since_epoch().count();
  return to.kind == client::Start::Kind::first ? 0 : -1;
}

/// Corrects `targets` to where the broker has put the group.
Status reset_on(Cluster& cluster, const Broker& broker, const Reset& reset, Targets& targets) {
  const auto moved =
      cluster.read(broker, requests::ResetOffset{reset.group, reset.topic, reset_time(reset.to)});
  if (moved) {
    for (const auto& [queue, offset] : (*moved)["offsetTable"].members()) {
      const auto target = targets.find(client::queue_from_json(queue));
      if (target != targets.end()) target->second = whole_number(offset);
    }
    return {};
  }
  if (moved.error().cause != Cause::not_found) return moved.error();

  // RocketMQ 4 resets only through running members.
  client::QueueReader reading{cluster.session(), cluster.routes(), reset.group};
  std::vector<std::future<Status>> commits;
  for (const auto& [queue, offset] : targets) {
    if (queue.broker == broker.name) commits.push_back(reading.commit(queue, offset));
  }
  return client::await_all(commits);
}

Status reset_topic(Cluster& cluster, const Reset& reset, Json& rows) {
  const auto brokers = cluster.brokers_of(reset.topic, Replica::master);
  if (!brokers) return brokers.error();
  const auto positions = positions_of(cluster, *brokers, reset.group, reset.topic);
  if (!positions) return positions.error();

  client::QueueReader reading{cluster.session(), cluster.routes(), reset.group};
  Targets targets;
  for (const auto& [queue, position] : *positions) {
    const Result<QueueOffset> target = reading.find(queue, reset.to);
    if (!target) return target.error();
    targets[queue] = *target;
  }
  for (const Broker& broker : reset.is_dry_run ? std::vector<Broker>{} : *brokers) {
    if (Status moved = reset_on(cluster, broker, reset, targets); !moved) return moved;
  }
  for (const auto& [queue, position] : *positions) {
    Json row{{"topic", queue.topic},
             {"broker", queue.broker},
             {"queue", queue.id},
             {"from", position.offset}};
    if (position.unsubscribed_from) row["unsubscribed_from"] = *position.unsubscribed_from;
    row["to"] = targets.at(queue);
    rows.push_back(std::move(row));
  }
  return {};
}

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

Result<std::map<Queue, QueuePosition>> positions_of(Cluster& cluster,
                                                    const std::vector<Broker>& brokers,
                                                    const std::string& group,
                                                    const std::string& topic) {
  std::map<Queue, QueuePosition> positions;
  for (const Broker& broker : brokers) {
    const auto stats = cluster.read(broker, requests::ConsumeStats{group, topic});
    if (!stats) return stats.error();
    for (const auto& [name, position] : (*stats)["offsetTable"].members()) {
      const Queue queue = client::queue_from_json(name);
      if (topic.empty() && queue.topic == dead_letter_topic(group)) continue;
      positions[queue] = {
          whole_number(position["consumerOffset"]),  whole_number(position["brokerOffset"]),
          whole_number(position["pullOffset"]),      !position["keelPops"].is_null(),
          std::string{position["keelFault"].text()}, position["keelLag"].as<std::int64_t>()};
      positions[queue].is_out_of_order = !position["keelOutOfOrder"].is_null();
      positions[queue].stranded = whole_number(position["keelStranded"]);
      positions[queue].waiting_retries = whole_number(position["keelWaitingRetries"]);
      positions[queue].unsubscribed_from = position["keelUnsubscribedFrom"].as<QueueOffset>();
    }
  }
  return positions;
}

std::int64_t total_lag(const std::map<Queue, QueuePosition>& positions) {
  std::int64_t lag = 0;
  for (const auto& [queue, position] : positions) lag += position.lag();
  return lag;
}

Result<Json> reset_group(Cluster& cluster, const Reset& reset) {
  const Result<Group> group = find_group(cluster, reset.group, Replica::master_or_slave);
  if (!group) return group.error();
  std::set<std::string> topics{reset.topic};
  if (reset.topic.empty()) {
    const auto positions = positions_of(cluster, group->brokers, reset.group);
    if (!positions) return positions.error();
    for (const auto& [queue, position] : *positions) topics.insert(queue.topic);
    std::erase_if(topics,
                  [](const auto& name) { return name.empty() || name.starts_with(retry_prefix); });
  }
  if (topics.empty()) {
    return Error{Cause::not_found,
                 fmt::format("group \"{}\" has not read any topic yet. Name one.", reset.group)};
  }
  Json rows = Json::array();
  for (const std::string& topic : topics) {
    const Status moved =
        reset_topic(cluster, {reset.group, topic, reset.to, reset.is_dry_run}, rows);
    if (!moved) return moved.error();
  }
  return rows;
}

}  // namespace keel::admin
