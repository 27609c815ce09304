#include "broker/metrics/backlog_meter.hpp"

#include <algorithm>
#include <keel/names.hpp>

#include "broker/log/unfinished.hpp"
#include "common/system_topics.hpp"

namespace keel::broker {

Result<Backlog> BacklogMeter::measure() const {
  if (!log_.is_open()) return Commits::not_leading();
  // The empty name stands for the rows of format 1, which name no topic.
  std::vector<std::string> names{""};
  log_.for_each_row(&State::topics, [&](const State&, const std::string& name, const Topic&) {
    if (!is_hidden_topic(name)) names.push_back(name);
    return Visit::proceed;
  });
  Backlog backlog;
  for (const std::string& name : names) {
    add_topic(name, backlog.entries);
    backlog.has_more = backlog.entries.size() > Backlog::max_entries;
    if (backlog.has_more) break;
  }
  if (backlog.has_more) backlog.entries.resize(Backlog::max_entries);

  // This comes last. A message that has moved to a topic which was counted already then shows here.
  const TimeMs changed_at = log_.read()->counters.get(StateCounter::permissions_changed_at);
  backlog.quiet_ms =
      std::max<TimeMs>(log_.clock().now_ms() - std::max(changed_at, log_.last_message_at()), 0);
  return backlog;
}

void BacklogMeter::add_topic(const std::string& name, std::vector<BacklogEntry>& entries) const {
  const Topic topic = log_.read()->topics.get(name);
  if (topic.id == 0 && !name.empty()) return;
  BacklogEntry shared{.topic = name};
  shared.timers = log_.read()->timers.index().rows_of(topic.id);
  shared.transactions = log_.read()->half_messages.index().rows_of(topic.id);

  std::vector<std::string> groups = inspector_.groups_reading(name);
  std::string owner{group_of_topic(name).value_or("")};
  if (log_.read()->groups.find(owner) == nullptr) owner.clear();
  if (!owner.empty() && std::ranges::count(groups, owner) == 0) groups.push_back(owner);
  for (std::int32_t id = 0; groups.empty() && id < topic.widest; ++id) {
    const auto [start, end] = messages_.bounds(queue_key(topic.id, id));
    shared.messages += end - start;
  }
  for (const std::string& group : groups) {
    BacklogEntry entry{name, group, unfinished(group, name, topic)};
    // The timers of a retry topic are its consumer group's retries.
    if (group == owner) entry.timers = std::exchange(shared.timers, 0);
    if (entry.messages + entry.timers > 0) entries.push_back(std::move(entry));
  }
  if (shared.messages + shared.timers + shared.transactions > 0)
    entries.push_back(std::move(shared));
}

std::int64_t BacklogMeter::unfinished(const std::string& group, const std::string& name,
                                      const Topic& topic) const {
  std::int64_t count = 0;
  if (name != dead_letter_topic(group)) {
    for (const auto& queue : progress_.measure_topic(group, name)) count += queue.lag;
    return count + progress_.stranded(group, name);
  }
  // A dead letter is finished once it has been redriven.
  const GroupId group_id = log_.read()->groups.get(group).id;
  for (std::int32_t id = 0; id < topic.widest; ++id) {
    const GroupQueue reader{group_id, queue_key(topic.id, id)};
    const QueueBounds bounds = messages_.bounds(reader.queue);
    count += count_unfinished(*log_.read(), reader, bounds);
  }
  return count;
}

}  // namespace keel::broker
