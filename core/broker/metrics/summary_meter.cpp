#include "broker/metrics/summary_meter.hpp"

#include <algorithm>
#include <iterator>
#include <keel/names.hpp>

#include "broker/log/unfinished.hpp"
#include "broker/metrics/summary_pages.hpp"

namespace keel::broker {

SummaryPage<GroupSummary> SummaryMeter::groups(const std::string& topic,
                                               const std::string& after) const {
  using Entries = std::vector<GroupSummary>;
  if (topic.empty()) {
    return fill_page<GroupSummary>(
        inspector_.group_names(after, names_per_page),
        [&](const std::string& group, Entries& entries) {
          return entries.emplace_back(summarize_group(group)).members.size();
        });
  }
  const std::vector<std::string> readers = groups_reading(topic);
  return fill_page<GroupSummary>({std::ranges::upper_bound(readers, after), readers.end()},
                                 [&](const std::string& group, Entries& entries) {
                                   add_lag(topic, entries.emplace_back(GroupSummary{group}));
                                   return std::size_t{0};
                                 });
}

SummaryPage<TopicSummary> SummaryMeter::topics(const std::string& topic,
                                               const std::string& after) const {
  return fill_page<TopicSummary>(
      topic.empty() ? inspector_.topic_names(after, names_per_page) : std::vector{topic},
      [&](const std::string& name, std::vector<TopicSummary>& entries) {
        std::optional<TopicSummary> summary = summarize_topic(name);
        return summary ? entries.emplace_back(std::move(*summary)).groups.size() : 0;
      });
}

std::vector<std::string> SummaryMeter::groups_reading(const std::string& topic) const {
  std::vector<std::string> names;
  std::ranges::set_union(inspector_.groups_reading(topic), members_.subscribed_groups(topic),
                         std::back_inserter(names));
  return names;
}

std::vector<std::string> SummaryMeter::topics_owed_by(const std::string& group) const {
  std::vector<std::string> names = inspector_.topics_read_by(group);
  // A group that is stuck on its first message may never have committed.
  for (Flow& flow : traffic_.flows(group)) {
    if (!flow.fault.empty() && std::ranges::count(names, flow.topic) == 0)
      names.push_back(std::move(flow.topic));
  }
  std::erase(names, dead_letter_topic(group));
  return names;
}

GroupSummary SummaryMeter::summarize_group(const std::string& group) const {
  GroupSummary summary{group};
  std::vector<std::string>& ids = summary.members;
  for (Member& member : members_.describe(group)) ids.push_back(std::move(member.client_id));
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  for (const std::string& topic : topics_owed_by(group)) add_lag(topic, summary);
  summary.dead_letters = dead_letters_of(group);
  return summary;
}

void SummaryMeter::add_lag(const std::string& topic, GroupSummary& summary) const {
  const auto queues = progress_.measure_topic(summary.group, topic);
  for (std::int32_t id = 0; id < std::ssize(queues); ++id) {
    summary.lag += queues[id].lag;
    if (queues[id].lag == 0 || !summary.lag_age_ms) continue;
    const std::optional<TimeMs> age = inspector_.age_ms({topic, id}, queues[id].unfinished);
    summary.lag_age_ms = age ? std::max(summary.lag_age_ms, age) : std::nullopt;
  }
}

std::optional<TopicSummary> SummaryMeter::summarize_topic(const std::string& name) const {
  const Topic topic = log_.read()->topics.get(name);
  if (topic.id == 0) return std::nullopt;
  TopicSummary summary{.topic = name, .groups = groups_reading(name)};
  for (std::int32_t id = 0; id < topic.queues(); ++id) {
    const auto [start, end] = messages_.bounds(queue_key(topic.id, id));
    summary.messages += end - start;
  }
  summary.timers = log_.read()->timers.index().rows_of(topic.id);
  summary.open_transactions = log_.read()->half_messages.index().rows_of(topic.id);
  if (name.starts_with(dead_letter_prefix))
    summary.dead_letters = dead_letters_of(name.substr(dead_letter_prefix.size()));
  return summary;
}

std::int64_t SummaryMeter::dead_letters_of(const std::string& group) const {
  const Topic topic = log_.read()->topics.get(dead_letter_topic(group));
  if (topic.id == 0) return 0;
  const GroupId group_id = log_.read()->groups.get(group).id;
  std::int64_t count = 0;
  for (std::int32_t id = 0; id < topic.config.read_queues; ++id) {
    const GroupQueue reader{group_id, queue_key(topic.id, id)};
    const QueueBounds bounds = messages_.bounds(reader.queue);
    // The topic can outlive its group, and then nothing says which were redriven.
    count +=
        group_id == 0 ? bounds.end - bounds.start : count_unfinished(*log_.read(), reader, bounds);
  }
  return count;
}

}  // namespace keel::broker
