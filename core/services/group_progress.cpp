#include "services/group_progress.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "broker/metrics/order_check.hpp"
#include "broker/metrics/summary_pages.hpp"

namespace keel::services {
namespace {

/// The topics that the group reads, or the one named, each with the reason why that fails.
std::map<std::string, std::string> faults_by_topic(const broker::Components& parts,
                                                   const std::string& group,
                                                   const std::string& only_topic) {
  std::map<std::string, std::string> faults;
  for (std::string& topic :
       only_topic.empty() ? parts.inspecting.topics_read_by(group) : std::vector{only_topic}) {
    faults.emplace(std::move(topic), "");
  }
  // A group that is stuck on its first message may never have committed.
  for (const Flow& flow : parts.metering.flows(group)) {
    if (!flow.fault.empty() && (only_topic.empty() || flow.topic == only_topic))
      faults[flow.topic] = flow.fault;
  }
  return faults;
}

/// All that takes no read of a message.
TopicProgress offsets_on(const broker::Components& parts, const std::string& group,
                         const std::string& topic, const std::string& fault,
                         const std::vector<Member>& members) {
  const bool has_popping_member = std::ranges::any_of(
      members, [](const Member& member) { return member.role.style == ConsumerStyle::pop; });
  TopicProgress one{topic, has_popping_member || parts.assigning.mode(group, topic).pop, fault};
  const auto queues = parts.progress.measure_topic(group, topic);
  one.queues.assign(queues.begin(), queues.end());
  one.is_out_of_order = broker::reads_out_of_order(parts.log, group, topic, members);
  one.stranded = parts.progress.stranded(group, topic);
  one.waiting_retries = parts.progress.waiting_retries(topic);
  return one;
}

GroupSurvey survey_group(const broker::Components& parts, const std::string& group,
                         bool only_faults) {
  GroupSurvey survey{{group}, parts.membership.describe(group)};
  for (const auto& [topic, fault] : faults_by_topic(parts, group, {})) {
    if (only_faults && fault.empty() && parts.progress.stranded(group, topic) == 0) continue;
    survey.progress.topics.push_back(offsets_on(parts, group, topic, fault, survey.members));
  }
  std::set<std::string> subscribed;
  for (const Member& member : survey.members) {
    for (const Subscription& one : member.role.subscriptions) subscribed.insert(one.topic);
  }
  for (const std::string& topic : subscribed) {
    if (parts.assigning.mode(group, topic).pop) survey.popped_topics.push_back(topic);
  }
  return survey;
}

/// A part is about as large in a reply as one queue is.
std::size_t count_parts(const GroupSurvey& survey) {
  constexpr std::size_t bytes_per_part = 256;
  std::size_t count = 0;
  for (const TopicProgress& topic : survey.progress.topics)
    count += topic.queues.size() * (1 + (topic.fault.size() / bytes_per_part));
  for (const Member& member : survey.members) {
    ++count;
    for (const Subscription& one : member.role.subscriptions)
      count += 1 + (one.filter.text.size() / bytes_per_part);
  }
  return count;
}

}  // namespace

GroupProgress progress_of(const broker::Components& parts, const std::string& group,
                          const std::string& only_topic, TimeMs now) {
  const std::vector<Member> members = parts.membership.describe(group);
  const auto rate_on = [&](std::string_view topic) {
    return parts.metering.rate(Measure::delivered, topic, group, now - 60'000)
        .value_or(Rate{})
        .per_second();
  };
  GroupProgress all{group, rate_on(only_topic)};
  for (const auto& [topic, fault] : faults_by_topic(parts, group, only_topic)) {
    TopicProgress& one = all.topics.emplace_back(offsets_on(parts, group, topic, fault, members));
    for (std::int32_t id = 0; id < std::ssize(one.queues); ++id) {
      QueueProgress& queue = one.queues[id];
      const QueueName name{topic, id};
      queue.last_finished = parts.inspecting.store_time(name, queue.unfinished - 1).value_or(0);
      if (queue.lag > 0) queue.lag_age_ms = parts.inspecting.age_ms(name, queue.unfinished);
      queue.last_reader = parts.progress.last_reader(group, name);
    }
    one.rate = rate_on(topic);
    one.is_ordered = parts.catalog.find_topic(topic).value_or(TopicConfig{}).ordered;
  }
  return all;
}

SummaryPage<GroupSurvey> survey_groups(const broker::Components& parts, const std::string& after,
                                       bool only_faults) {
  return broker::fill_page<GroupSurvey>(
      parts.inspecting.group_names(after, broker::names_per_page),
      [&](const std::string& group, std::vector<GroupSurvey>& entries) {
        GroupSurvey survey = survey_group(parts, group, only_faults);
        const bool is_empty = survey.members.empty() && survey.progress.topics.empty();
        return is_empty ? 0 : count_parts(entries.emplace_back(std::move(survey)));
      });
}

Lag lag_on(const broker::Components& parts, std::string_view group, const std::string& topic) {
  Lag lag{std::string{group}, topic};
  const auto queues = parts.progress.measure_topic(group, topic);
  for (std::int32_t id = 0; id < std::ssize(queues); ++id) {
    const auto& queue = queues[id];
    if (queue.lag == 0) continue;
    lag.in_flight += queue.in_flight;
    lag.ready += queue.lag - queue.in_flight;
    const auto keep_older = [&](std::optional<TimeMs>& oldest, QueueOffset offset) {
      const std::optional<TimeMs> time = parts.inspecting.time_for_age({topic, id}, offset);
      if (time && (!oldest || time < oldest)) oldest = time;
    };
    keep_older(lag.oldest_unfinished, queue.unfinished);
    if (queue.lag > queue.in_flight) keep_older(lag.oldest_ready, queue.first_ready);
  }
  return lag;
}

}  // namespace keel::services
