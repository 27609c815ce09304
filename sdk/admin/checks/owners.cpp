// Queues that no member of a running group reads.

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "admin/findings.hpp"

namespace keel::admin {
namespace {

/// A topic of which no queue is owned is left out: nobody subscribes to it, or its members pop, or
/// their kind of client does not say what it owns.
bool lacks_owner(const Survey::Group& group, const Queue& queue) {
  const auto is_of_topic = [&](const Queue& owned) {
    return owned.topic == queue.topic && owned.id >= 0;
  };
  return !group.owned.contains(queue) && std::ranges::any_of(group.owned, is_of_topic);
}

}  // namespace

// A rebalance leaves queues without an owner for a moment, so both surveys must agree.
void check_owners(const Survey& before, const Survey& after, Findings& findings) {
  for (const auto& [name, group] : after.groups) {
    if (!before.groups.contains(name)) continue;
    const Survey::Group& earlier = before.groups.at(name);
    std::map<std::string, std::vector<int>> ids_by_place;
    for (const auto& [queue, position] : group.positions) {
      if (earlier.positions.contains(queue) && lacks_owner(earlier, queue) &&
          lacks_owner(group, queue))
        ids_by_place[fmt::format("{} on {}", queue.topic, queue.broker)].push_back(queue.id);
    }
    for (const auto& [place, ids] : ids_by_place) {
      findings.push_back(
          {"queue without an owner", fmt::format("group {} on {}", name, place),
           fmt::format("No member reads these queues: {:.200}.", absl::StrJoin(ids, ", ")),
           "Give all members the same subscriptions and allocation strategy, and distinct client "
           "ids."});
    }
  }
}

}  // namespace keel::admin
