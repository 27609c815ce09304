#include "services/stats_service.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <map>

#include "broker/metrics/order_check.hpp"
#include "services/shown_filters.hpp"

namespace keel::services {
namespace {

GroupProgress progress_of(const broker::Components& parts, const std::string& group,
                          const std::string& only_topic, TimeMs now) {
  std::map<std::string, std::string> faults_by_topic;
  for (std::string& topic :
       only_topic.empty() ? parts.inspecting.topics_read_by(group) : std::vector{only_topic}) {
    faults_by_topic.emplace(std::move(topic), "");
  }
  // A group that is stuck on its first message may never have committed.
  for (const Flow& flow : parts.metering.flows(group)) {
    if (!flow.fault.empty() && (only_topic.empty() || flow.topic == only_topic))
      faults_by_topic[flow.topic] = flow.fault;
  }
  const std::vector<Member> members = parts.membership.describe(group);
  const bool has_popping_member = std::ranges::any_of(
      members, [](const Member& member) { return member.role.style == ConsumerStyle::pop; });

  const auto rate_on = [&](std::string_view topic) {
    return parts.metering.rate(Measure::delivered, topic, group, now - 60'000)
        .value_or(Rate{})
        .per_second();
  };
  GroupProgress all{group, rate_on(only_topic)};
  for (const auto& [topic, fault] : faults_by_topic) {
    TopicProgress one{topic, has_popping_member || parts.assigning.mode(group, topic).pop, fault};
    for (const QueueProgress& measured : parts.progress.measure_topic(group, topic)) {
      const auto id = static_cast<std::int32_t>(one.queues.size());
      QueueProgress& queue = one.queues.emplace_back(measured);
      queue.last_finished =
          parts.inspecting.store_time({topic, id}, queue.unfinished - 1).value_or(0);
    }
    one.is_out_of_order = broker::reads_out_of_order(parts.log, group, topic, members);
    one.stranded = parts.progress.stranded(group, topic);
    one.waiting_retries = parts.progress.waiting_retries(topic);
    one.rate = rate_on(topic);
    one.is_ordered = parts.catalog.find_topic(topic).value_or(TopicConfig{}).ordered;
    all.topics.push_back(std::move(one));
  }
  return all;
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

}  // namespace

void StatsService::topics(const Caller& caller, std::size_t first, std::size_t count,
                          Done<Result<Page<TopicConfig>>> done) {
  on_worker(check(caller, Action::observe), done,
            [this, first, count] { return broker.inspecting.topics(first, count); });
}

void StatsService::groups(const Caller& caller, std::size_t first, std::size_t count,
                          Done<Result<Page<GroupConfig>>> done) {
  on_worker(check(caller, Action::observe), done, [this, first, count] {
    Page<GroupConfig> page = broker.inspecting.groups(first, count);
    for (auto& [name, config] : page.entries) show_filter(broker.filters, name, config);
    return page;
  });
}

void StatsService::groups_reading(const Caller& caller, std::string_view topic,
                                  Done<Result<std::vector<std::string>>> done) {
  on_worker(check(caller, Action::observe, topic), done, [this, topic = std::string{topic}] {
    std::vector<std::string> groups;
    std::ranges::set_union(broker.inspecting.groups_reading(topic),
                           broker.membership.subscribed_groups(topic), std::back_inserter(groups));
    return groups;
  });
}

void StatsService::queue_stats(const Caller& caller, std::string_view topic,
                               Done<Result<std::vector<QueueStats>>> done) {
  on_worker(
      check(caller, Action::observe, topic), done,
      [this, topic = std::string{topic}]() -> Result<std::vector<QueueStats>> {
        const std::optional<TopicConfig> config = broker.catalog.find_topic(topic);
        if (!config) return no_such_topic(topic);
        std::vector<QueueStats> all;
        for (std::int32_t id = 0; id < std::max(config->read_queues, config->write_queues); ++id) {
          const QueueBounds bounds = broker.offsets.bounds({topic, id});
          all.push_back(
              {bounds, broker.inspecting.store_time({topic, id}, bounds.end - 1).value_or(0)});
        }
        return all;
      });
}

void StatsService::progress(const Caller& caller, std::string_view group, std::string_view topic,
                            Done<Result<GroupProgress>> done) {
  Status allowed = check_on_topic(caller, Action::observe, group, topic, verb::get);
  if (allowed && group.empty())
    allowed = Error{Cause::invalid_argument, "the group's name is empty. Give one."};
  on_worker(allowed, done, [this, group = std::string{group}, topic = std::string{topic}] {
    return progress_of(broker, group, topic, host_.now_ms());
  });
}

void StatsService::all_progress(const Caller& caller,
                                Done<Result<std::vector<GroupProgress>>> done) {
  on_worker(check(caller, Action::observe), done, [this] {
    std::vector<GroupProgress> all;
    const auto groups = broker.inspecting.groups(0, std::numeric_limits<std::size_t>::max());
    all.reserve(groups.entries.size());
    for (const auto& [group, config] : groups.entries)
      all.push_back(progress_of(broker, group, "", host_.now_ms()));
    return all;
  });
}

void StatsService::lag(const Caller& caller, Done<Result<std::vector<Lag>>> done) {
  on_worker(check(caller, Action::observe), done, [this] {
    std::vector<Lag> all;
    const auto groups = broker.inspecting.groups(0, std::numeric_limits<std::size_t>::max());
    for (const auto& [group, config] : groups.entries) {
      for (const std::string& topic : broker.inspecting.topics_read_by(group)) {
        all.push_back(lag_on(broker, group, topic));
      }
    }
    return all;
  });
}

void StatsService::retention(const Caller& caller, std::string_view group,
                             Done<Result<std::vector<RetentionReport>>> done) {
  on_worker(check(caller, Action::observe, {}, group), done,
            [this, group = std::string{group}] { return broker.retention.report(group); });
}

void StatsService::oldest_time(const Caller& caller, Done<Result<std::optional<TimeMs>>> done) {
  on_worker(check(caller, Action::observe), done,
            [this] { return broker.inspecting.oldest_time(); });
}

Result<Vitals> StatsService::vitals(const Caller& caller) const {
  return if_allowed(check(caller, Action::observe), [&] {
    Vitals vitals = broker.inspecting.vitals();
    vitals.log_retention_ms = broker.catalog.retention_rules().log_retention_ms;
    if (broker.archive != nullptr) vitals.archive = broker.archive->state();
    return vitals;
  });
}

void StatsService::contents(const Caller& caller, Done<Result<StoreContents>> done) {
  on_worker(check(caller, Action::observe), done, [this] { return broker.inspecting.contents(); });
}

void StatsService::events(const Caller& caller, Done<Result<std::vector<EventCount>>> done) {
  on_worker(check(caller, Action::observe), done, [this] { return broker.metering.events.all(); });
}

void StatsService::flows(const Caller& caller, Done<Result<std::vector<Flow>>> done) {
  on_worker(check(caller, Action::observe), done, [this] { return broker.metering.flows({}); });
}

Result<Rate> StatsService::rate(const Caller& caller, Measure measure, std::string_view topic,
                                std::string_view group, TimeMs since) const {
  if (Status allowed = check(caller, Action::observe); !allowed) return allowed.error();
  if (const auto rate = broker.metering.rate(measure, topic, group, since)) return *rate;
  return Error{Cause::not_found, "there is no such topic or group"};
}

Result<Rate> StatsService::total(const Caller& caller, Measure measure) const {
  return if_allowed(check(caller, Action::observe), [&] { return broker.metering.total(measure); });
}

Result<Timings> StatsService::timings(const Caller& caller) const {
  return if_allowed(check(caller, Action::observe),
                    [&] { return broker.metering.times.timings(); });
}

RequestTimer& StatsService::request_timer(const RequestKind& kind) {
  return broker.metering.times.request_timer(kind);
}

Result<std::vector<std::pair<RequestKind, Histogram>>> StatsService::request_times(
    const Caller& caller) const {
  return if_allowed(check(caller, Action::observe),
                    [&] { return broker.metering.times.request_times(); });
}

}  // namespace keel::services
