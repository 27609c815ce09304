// Checks for consumer groups that are stuck or falling behind.

#include <fmt/core.h>

#include <set>

#include "admin/findings.hpp"

namespace keel::admin {
namespace {

/// Whether a member that commits offsets on the broker takes the topic.
bool is_being_read(const Survey::Group& group, const std::string& topic) {
  const auto takes = [&](const Json& member) {
    if (!member.contains("keelSubscriptions")) return true;
    return std::ranges::any_of(member["keelSubscriptions"],
                               [&](const Json& one) { return one["topic"] == topic; });
  };
  return std::ranges::any_of(group.on_brokers, [&](const Survey::GroupOnBroker& on_broker) {
    return !on_broker.is_broadcasting && std::ranges::any_of(on_broker.members, takes);
  });
}

void report_stuck(Cluster& cluster, const Broker& broker, const std::string& group,
                  const Queue& queue, const QueuePosition& position, Findings& findings) {
  const auto answer = cluster.read(
      broker, requests::ExplainByOffset{group, {queue.topic, queue.id}, position.offset});
  const Json fate = answer ? from_dialect((*answer)["groups"]).at(0) : Json::object();
  // A long poll does not return for messages that its filter skips, so the offset moves only later.
  if (fate.value("state", "") == "filtered out") return;
  findings.push_back(
      {"stuck queue",
       fmt::format("group {} on queue {} of {} on {}", group, queue.id, queue.topic, queue.broker),
       fmt::format("It has stayed at offset {}, with a lag of {}.{}", position.offset,
                   position.lag(),
                   answer ? fmt::format(" Message {} is {}: {}.", fate.value("id", ""),
                                        fate.value("state", ""), fate.value("detail", ""))
                          : ""),
       fmt::format(
           "See in `keel group describe {}` who owns the queue, and in its log why it hangs "
           "or fails. `keel group reset` can move past the message.",
           group)});
}

/// An orderly consumer needs a moment to lock its queues, so both surveys must agree.
void check_order(const std::string& name, const Survey::Group& before, const Survey::Group& after,
                 Findings& findings) {
  std::set<std::string> reported;
  for (const auto& [queue, position] : after.positions) {
    const auto old = before.positions.find(queue);
    if (!position.is_out_of_order || old == before.positions.end() ||
        !old->second.is_out_of_order || !reported.insert(queue.topic).second) {
      continue;
    }
    findings.push_back(
        {"FIFO topic read out of order", fmt::format("group {} on {}", name, queue.topic),
         "Its members can take a message while an earlier one of the same message group is "
         "unfinished.",
         fmt::format("For gRPC consumers, run `keel group set {} --fifo true` and restart them. "
                     "Remoting consumers need an orderly listener, and the PULL mode.",
                     name)});
  }
}

struct Movement {
  std::int64_t lag_before = 0;
  std::int64_t sent = 0;
  std::int64_t read = 0;
};

void check_stranded(const std::string& name, const Survey::Group& group, Findings& findings) {
  for (const auto& [queue, position] : group.positions) {
    if (position.stranded == 0) continue;
    findings.push_back(
        {"stranded messages", fmt::format("group {} on {} on {}", name, queue.topic, queue.broker),
         fmt::format("Queues that were removed hold {} messages that it has not finished.",
                     position.stranded),
         fmt::format(
             "Raise --queues with `keel topic update {}`, keep --write-queues low, and remove "
             "the queues again once they have been read.",
             queue.topic)});
  }
}

void check_failing(const std::string& name, const Survey::Group& group, Findings& findings) {
  std::set<std::string> failing;
  for (const auto& [queue, position] : group.positions) {
    if (!position.fault.empty() && failing.insert(queue.topic).second) {
      findings.push_back({"failing filter or read",
                          fmt::format("group {} on {}", name, queue.topic), position.fault,
                          "Correct the subscription, or the plugin, and reload it with SIGHUP."});
    }
  }
}

void check_group(Cluster& cluster, const Survey& survey, const std::string& name,
                 const Survey::Group& before, const Survey::Group& after, Findings& findings) {
  check_order(name, before, after, findings);
  std::map<std::string, Movement> by_topic;
  for (const auto& [queue, position] : after.positions) {
    const auto old = before.positions.find(queue);
    if (old == before.positions.end()) continue;
    Movement& movement = by_topic[queue.topic];
    movement.lag_before += old->second.lag();
    movement.sent += position.end - old->second.end;
    movement.read += position.offset - old->second.offset;

    // An unacknowledged message holds up no other pop, and one alone may only be backing off.
    const bool awaits_one = position.delivered == position.end && position.lag() == 1;
    const bool pops_on = position.pops && (awaits_one || position.lag() < old->second.lag() ||
                                           position.delivered > old->second.delivered);
    if (old->second.lag() > 0 && position.offset == old->second.offset && !pops_on &&
        position.fault.empty() && is_being_read(before, queue.topic) &&
        is_being_read(after, queue.topic)) {
      report_stuck(cluster, survey.masters.at(queue.broker).broker, name, queue, position,
                   findings);
    }
  }
  constexpr std::int64_t least_growth = 100;
  for (const auto& [topic, moved] : by_topic) {
    // Commits come in steps, so a group also has to be more than the whole watch behind.
    const std::int64_t growth = moved.sent - moved.read;
    if (growth < std::max(least_growth, moved.sent / 10) || moved.read >= moved.lag_before)
      continue;
    const bool is_read = is_being_read(after, topic);
    findings.push_back(
        {"growing lag", fmt::format("group {} on {}", name, topic),
         fmt::format("Its lag went from {} to {}: {} were sent, and {} consumed.", moved.lag_before,
                     moved.lag_before + growth, moved.sent, moved.read),
         is_read ? "Add members or threads, up to one member for each queue."
                 : "It has no member for this topic. Start one, or delete the group."});
  }
}

}  // namespace

void check_reads(const Survey& survey, Findings& findings) {
  for (const auto& [name, group] : survey.groups) {
    check_stranded(name, group, findings);
    check_failing(name, group, findings);
  }
}

void check_progress(Cluster& cluster, const Survey& before, const Survey& after,
                    Findings& findings) {
  for (const auto& [name, group] : after.groups) {
    if (before.groups.contains(name))
      check_group(cluster, after, name, before.groups.at(name), group, findings);
  }
}

}  // namespace keel::admin
