#include "admin/reset.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <keel/names.hpp>
#include <set>

#include "admin/groups.hpp"
#include "admin/progress.hpp"
#include "client/queue_json.hpp"
#include "client/queue_reader.hpp"
#include "remoting/requests/summaries.hpp"

namespace keel::admin {
namespace {

struct PlannedMove {
  QueueOffset to = 0;
  bool is_counted = true;
  std::int64_t skipped = 0;
  std::int64_t repeated = 0;
};

using PlannedMoves = std::map<Queue, PlannedMove>;

std::int64_t reset_time(const client::Start& to) {
  if (to.kind == client::Start::Kind::time) return to.time.time_since_epoch().count();
  return to.kind == client::Start::Kind::first ? 0 : -1;
}

/// Apache's brokers tell only offsets, so it counts all that lies between them.
Status plan_from_offsets(Cluster& cluster, const Broker& broker, const Reset& reset,
                         const Positions& positions, PlannedMoves& moves) {
  const auto ranges = queue_ranges_of(cluster, {broker}, reset.topic);
  if (!ranges) return ranges.error();
  client::QueueReader reading{cluster.session(), cluster.routes(), reset.group};
  for (const auto& [queue, range] : *ranges) {
    if (!positions.contains(queue)) continue;
    const Result<QueueOffset> target = reading.find(queue, reset.to);
    if (!target) return target.error();
    // What has expired is neither skipped nor repeated.
    const QueueOffset from = std::max(std::min(positions.at(queue).offset, range.end), range.start);
    const std::int64_t distance = std::max(*target, range.start) - from;
    moves[queue] = {.to = *target,
                    .skipped = std::max<std::int64_t>(distance, 0),
                    .repeated = std::max<std::int64_t>(-distance, 0)};
  }
  return {};
}

Status plan_on(Cluster& cluster, const Broker& broker, const Reset& reset,
               const Positions& positions, PlannedMoves& moves) {
  const auto body =
      cluster.read(broker, requests::PreviewReset{reset.group, reset.topic, reset_time(reset.to)});
  if (!body) {
    // A broker group that lacks the group can still say where it would go.
    const Cause cause = body.error().cause;
    if (cause != Cause::unsupported && cause != Cause::no_such_group) return body.error();
    return plan_from_offsets(cluster, broker, reset, positions, moves);
  }
  const auto preview = remoting::from_json<requests::PreviewReset::Reply>(body->root());
  for (std::int32_t id = 0; const auto& one : preview.queues)
    moves[{reset.topic, broker.name, id++}] = {one.to, preview.is_counted, one.skipped,
                                               one.repeated};
  return {};
}

/// Corrects `moves` to where the broker has put the group.
Status reset_on(Cluster& cluster, const Broker& broker, const Reset& reset, PlannedMoves& moves) {
  const auto moved =
      cluster.read(broker, requests::ResetOffset{reset.group, reset.topic, reset_time(reset.to)});
  if (moved) {
    for (const auto& [queue, offset] : (*moved)["offsetTable"].members()) {
      const auto found = moves.find(client::queue_from_json(queue));
      if (found == moves.end()) continue;
      PlannedMove& move = found->second;
      const QueueOffset planned = std::exchange(move.to, offset.as<QueueOffset>().value_or(0));
      // A reset to the end also skips what was sent since it was planned.
      if (move.repeated == 0 && reset.to.kind != client::Start::Kind::first)
        move.skipped += std::max<std::int64_t>(move.to - planned, 0);
    }
    return {};
  }
  if (moved.error().cause != Cause::not_found) return moved.error();

  // RocketMQ 4 resets only through running members.
  client::QueueReader reading{cluster.session(), cluster.routes(), reset.group};
  std::vector<std::future<Status>> commits;
  for (const auto& [queue, move] : moves) {
    if (queue.broker == broker.name) commits.push_back(reading.commit(queue, move.to));
  }
  return client::await_all(commits);
}

Json move_json(const Queue& queue, const QueuePosition& position, const PlannedMove& move) {
  Json row{{"topic", queue.topic},
           {"broker", queue.broker},
           {"queue", queue.id},
           {"from", position.offset}};
  if (position.unsubscribed_from) row["unsubscribed_from"] = *position.unsubscribed_from;
  row["to"] = move.to;
  row["skipped"] = move.is_counted ? Json(move.skipped) : Json{};
  row["repeated"] = move.is_counted ? Json(move.repeated) : Json{};
  return row;
}

Status reset_topic(Cluster& cluster, const Reset& reset, Json& rows) {
  const auto brokers = cluster.brokers_of(reset.topic, Replica::master);
  if (!brokers) return brokers.error();
  const auto positions = positions_of(cluster, *brokers, reset.group, reset.topic);
  if (!positions) return positions.error();

  PlannedMoves moves;
  for (const Broker& broker : *brokers) {
    if (Status planned = plan_on(cluster, broker, reset, *positions, moves); !planned)
      return planned;
  }
  for (const Broker& broker : reset.is_dry_run ? std::vector<Broker>{} : *brokers) {
    if (Status moved = reset_on(cluster, broker, reset, moves); !moved) return moved;
  }
  for (const auto& [queue, position] : *positions) {
    if (moves.contains(queue)) rows.push_back(move_json(queue, position, moves.at(queue)));
  }
  return {};
}

}  // namespace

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
  if (reset.is_dry_run) return rows;
  // A reset can be urgent, so a stopped broker group does not hold it up.
  const Status whole = cluster.check_none_absent(
      "the group is reset, except on {}, which is stopped. Reset it again once that is back.");
  return whole ? Result<Json>{std::move(rows)} : whole.error();
}

}  // namespace keel::admin
