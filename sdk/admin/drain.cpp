#include "admin/drain.hpp"

#include <fmt/core.h>

#include <keel/services/catalog.hpp>
#include <thread>

#include <set>
#include "admin/force.hpp"
#include "admin/progress.hpp"
#include "client/validation.hpp"
#include "common/system_topics.hpp"
#include "remoting/requests/backlogs.hpp"

namespace keel::admin {
namespace {

Result<JsonDocument> read_backlog(Cluster& cluster, const Broker& master) {
  return cluster.read(master, requests::Plain{RequestCode::keel_backlog});
}

/// The users' topics that it takes sends for, by their own settings.
Result<std::vector<std::string>> writable_topics(Cluster& cluster, const Broker& master) {
  const Result<Listing> topics = cluster.topics_on(master);
  if (!topics) return topics.error();
  std::vector<std::string> names;
  for (const auto& [name, settings] : *topics) {
    if (is_system_topic(name, {master.name, master.cluster}) || group_of_topic(name)) continue;
    if ((settings.value("perm", 0) & permission::write) != 0 &&
        settings.value("writeQueueNums", 0) > 0)
      names.push_back(name);
  }
  return names;
}

Status check_other_writers(Cluster& cluster, const Broker& master,
                           const std::vector<std::string>& topics) {
  constexpr int most_named = 10;
  int count = 0;
  std::string names;
  for (const std::string& topic : topics) {
    const Result<client::RoutePtr> route = cluster.routes().fetch(topic);
    if (!route) return route.error();
    const auto is_elsewhere = [&](const Queue& queue) { return queue.broker != master.name; };
    if (std::ranges::any_of((*route)->writable, is_elsewhere)) continue;
    if (++count <= most_named) names += fmt::format("{}\"{}\"", names.empty() ? "" : ", ", topic);
  }
  if (count == 0) return {};
  if (count > most_named) names += fmt::format(" and {} more", count - most_named);
  return needs_force(
      fmt::format("{} is the last broker group that takes sends for topic{} {}. Those "
                  "sends would fail. `keel topic create` adds another broker group.",
                  master.name, count == 1 ? "" : "s", names));
}

/// A broker tells its name servers after it has answered. A drain of the next broker group must not
/// count on this one.
Status await_writability(Cluster& cluster, const Broker& master, const std::string& topic,
                         bool is_writable) {
  const auto deadline = client::Clock::now() + cluster.connection().timeout;
  const auto is_here = [&](const Queue& queue) { return queue.broker == master.name; };
  while (client::Clock::now() < deadline) {
    const Result<client::RoutePtr> route = cluster.routes().fetch(topic);
    if (route && std::ranges::any_of((*route)->writable, is_here) == is_writable) return {};
    std::this_thread::sleep_for(client::Duration{20});
  }
  return Error{Cause::unavailable, fmt::format("{} has stored the change, but the name server at "
                                               "{} does not show it yet. Run the command again.",
                                               master.name, cluster.connection().nameservers)};
}

Status set_writability(Cluster& cluster, const std::string& broker, bool is_writable,
                       bool is_forced) {
  const Result<Broker> master = cluster.master_of(broker);
  if (!master) return master.error();
  const Result<JsonDocument> backlog = read_backlog(cluster, *master);
  if (!backlog) return backlog.error();
  const auto topics = writable_topics(cluster, *master);
  if (!topics) return topics.error();

  const std::int32_t before =
      remoting::from_json<requests::BacklogReply>(backlog->root()).permissions;
  const std::int32_t after = is_writable ? before | permission::write : before & ~permission::write;
  if (!is_writable && !is_forced && after != before) {
    if (Status safe = check_other_writers(cluster, *master, *topics); !safe) return safe;
  }
  // A repeat is sent too, since its answer waits until the replicas have the first attempt.
  const std::string setting = fmt::format("brokerPermission={}", after);
  Status changed =
      cluster.change(*master, requests::Plain{RequestCode::update_broker_config, setting});
  if (!changed || topics->empty()) return changed;
  Status shown = await_writability(cluster, *master, topics->front(), is_writable);
  if (!shown || is_writable || is_forced || after == before) return shown;
  // Another drain may have begun at the same moment, and have counted on this broker group.
  Status safe = check_other_writers(cluster, *master, *topics);
  if (safe) return safe;
  const std::string undo = fmt::format("brokerPermission={}", before);
  return client::all_of(
      {cluster.change(*master, requests::Plain{RequestCode::update_broker_config, undo}), safe});
}

/// A consumer group that has been away since this broker group got the topic is known only to the
/// others, and has read nothing here.
Status add_readers_known_elsewhere(Cluster& cluster, const Broker& master, Json& left) {
  const Result<Listing> topics = cluster.topics_on(master);
  if (!topics) return topics.error();
  for (const auto& [topic, settings] : *topics) {
    if (is_system_topic(topic, {master.name, master.cluster}) || group_of_topic(topic)) continue;
    const auto ranges = queue_ranges_of(cluster, {master}, topic);
    if (!ranges) return ranges.error();
    std::int64_t messages = 0;
    for (const auto& [queue, range] : *ranges) messages += range.end - range.start;
    if (messages == 0) continue;
    const auto all = cluster.brokers_of(topic, Replica::master_or_slave);
    const auto anywhere = all ? readers_of(cluster, *all, topic) : all.error();
    const auto here = anywhere ? readers_of(cluster, {master}, topic) : anywhere;
    if (!here) return here.error();
    for (const std::string& group : *anywhere) {
      if (here->contains(group) || is_system_group(group)) continue;
      left.push_back({{"topic", topic},
                      {"group", group},
                      {"messages", messages},
                      {"timers", 0},
                      {"transactions", 0}});
    }
  }
  return {};
}

}  // namespace

Status start_drain(Cluster& cluster, const std::string& broker, bool is_forced) {
  return set_writability(cluster, broker, /*is_writable=*/false, is_forced);
}

Status undo_drain(Cluster& cluster, const std::string& broker) {
  return set_writability(cluster, broker, /*is_writable=*/true, /*is_forced=*/false);
}

Result<Json> drain_report(Cluster& cluster, const std::string& broker,
                          client::Duration quiet_time) {
  const Result<Broker> master = cluster.master_of(broker);
  if (!master) return master.error();
  const Result<JsonDocument> document = read_backlog(cluster, *master);
  if (!document) return document.error();
  const auto backlog = remoting::from_json<requests::BacklogReply>(document->root());
  Json left = Json::array();
  for (const auto& entry : backlog.entries) {
    left.push_back({{"topic", std::string{entry.topic}},
                    {"group", entry.group.empty() ? Json{} : Json(std::string{entry.group})},
                    {"messages", std::int64_t{entry.messages}},
                    {"timers", std::int64_t{entry.timers}},
                    {"transactions", std::int64_t{entry.transactions}}});
  }
  // It asks every broker group about every topic, so it waits until nothing else is left.
  if (left.empty()) {
    if (Status added = add_readers_known_elsewhere(cluster, *master, left); !added)
      return added.error();
  }
  const bool is_draining = (backlog.permissions & permission::write) == 0;
  const TimeMs quiet_ms = backlog.quiet_ms;
  const bool has_more = backlog.has_more;
  return Json{{"broker", broker},
              {"draining", is_draining},
              {"removable", is_draining && left.empty() && quiet_ms >= quiet_time.count()},
              {"quiet_ms", quiet_ms},
              {"left", left},
              {"more_left", has_more}};
}

}  // namespace keel::admin
