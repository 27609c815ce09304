#include "services/stats_service.hpp"

#include <algorithm>
#include <limits>

#include "services/group_progress.hpp"
#include "services/shown_filters.hpp"

namespace keel::services {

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

Result<bool> StatsService::has_group(const Caller& caller, std::string_view name) const {
  return if_allowed(check_finding_group(caller, name),
                    [&] { return broker.catalog.find_group(name).has_value(); });
}

void StatsService::group_summaries(const Caller& caller, std::string_view topic,
                                   std::string_view after,
                                   Done<Result<SummaryPage<GroupSummary>>> done) {
  on_worker(check(caller, Action::observe, topic.empty() ? Name{} : topic), done,
            [this, caller, topic = std::string{topic}, after = std::string{after}] {
              SummaryPage<GroupSummary> page = broker.summaries.groups(topic, after);
              // A right on a topic gives none on the groups that read it.
              for (GroupSummary& one : page.entries) {
                if (!may_on_topic(caller, Action::observe, one.group, topic, verb::get))
                  one = {.group = one.group, .is_hidden = true};
              }
              return page;
            });
}

void StatsService::topic_summaries(const Caller& caller, std::string_view topic,
                                   std::string_view after,
                                   Done<Result<SummaryPage<TopicSummary>>> done) {
  on_worker(check(caller, Action::observe, topic.empty() ? Name{} : topic), done,
            [this, topic = std::string{topic}, after = std::string{after}] {
              return broker.summaries.topics(topic, after);
            });
}

void StatsService::survey_groups(const Caller& caller, std::string_view after, bool only_faults,
                                 Done<Result<SummaryPage<GroupSurvey>>> done) {
  on_worker(check(caller, Action::observe), done,
            [this, caller, after = std::string{after},
             only_faults]() -> Result<SummaryPage<GroupSurvey>> {
              SummaryPage<GroupSurvey> page = services::survey_groups(broker, after, only_faults);
              for (const GroupSurvey& one : page.entries) {
                const Status allowed = check(caller, Action::observe, {}, one.progress.group);
                if (!allowed) return allowed.error();
              }
              return page;
            });
}

void StatsService::groups_reading(const Caller& caller, std::string_view topic,
                                  Done<Result<std::vector<std::string>>> done) {
  on_worker(check(caller, Action::observe, topic), done,
            [this, topic = std::string{topic}] { return broker.summaries.groups_reading(topic); });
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

void StatsService::last_hour(const Caller& caller, std::string_view topic, std::string_view group,
                             Done<Result<std::vector<Minute>>> done) {
  on_worker(check(caller, Action::observe, topic.empty() ? Name{} : topic,
                  group.empty() ? Name{} : group),
            done, [this, topic = std::string{topic}, group = std::string{group}] {
              return broker.history.last_hour(topic, group);
            });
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
