#include "broker/metrics/history_recorder.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "broker/state/errors.hpp"
#include "common/system_topics.hpp"

namespace keel::broker {
namespace {

constexpr TimeMs history_minute_ms = 60'000;
constexpr TimeMs history_length_ms = history_minute_ms * Minute::per_history;
constexpr std::size_t subjects_per_step = 256;

/// An id can be used again after a follower's log was cut, and its total then seems to fall.
std::uint64_t growth_between(std::uint64_t before, std::uint64_t after) {
  return after - std::min(before, after);
}

}  // namespace

HistoryRecorder::HistoryRecorder(const Storage& storage, const BrokerLog& log,
                                 const Commits& commits, const Inspector& inspector,
                                 const ProgressMeter& progress, const SummaryMeter& summaries,
                                 const Traffic& traffic, Host host)
    : storage_(storage),
      log_(log),
      commits_(commits),
      inspector_(inspector),
      progress_(progress),
      summaries_(summaries),
      traffic_(traffic),
      host_(host),
      due_(started_ + history_minute_ms - (wall_ms() % history_minute_ms)) {}

TimeMs HistoryRecorder::run(TimeMs now) {
  if (const TimeMs left = due_ - host_.steady_ms(); left > 0) return now + left;
  if (!pass_) {
    const Activity activity{storage_.bounds().start, commits_.end(), traffic_.totals(0, 0)};
    if (std::exchange(recorded_activity_, activity) != activity) pass_ = Pass{};
  }
  if (pass_) {
    if (pass_->has_groups_left) {
      pass_->has_groups_left = !record_some_groups(*pass_);
      return now;
    }
    if (!record_some_topics(*pass_)) return now;
    record({}, pass_->lag);
  }
  const TimeMs left = history_minute_ms - (wall_ms() % history_minute_ms);
  const std::scoped_lock lock{mutex_};
  if (pass_) std::erase_if(series_, [&](const auto& one) { return one.second.seen_at != due_; });
  pass_.reset();
  due_ = host_.steady_ms() + left;
  return now + left;
}

bool HistoryRecorder::record_some_groups(Pass& pass) {
  const std::vector<std::string> names = inspector_.group_names(pass.after, subjects_per_step);
  for (const std::string& group : names) {
    std::int64_t lag = 0;
    for (const std::string& topic : summaries_.topics_owed_by(group)) {
      const std::int64_t part = lag_on(group, topic);
      lag += part;
      if (part > 0 && !is_system_group(group)) pass.lag_by_topic[topic] += part;
    }
    if (!is_system_group(group)) pass.lag += lag;
    if (const GroupId id = log_.read()->groups.get(group).id; id != 0) record({0, id}, lag);
  }
  const bool is_last = names.size() < subjects_per_step;
  pass.after = is_last ? "" : names.back();
  return is_last;
}

bool HistoryRecorder::record_some_topics(Pass& pass) {
  const std::vector<std::string> names = inspector_.topic_names(pass.after, subjects_per_step);
  for (const std::string& topic : names) {
    const auto lag = pass.lag_by_topic.find(topic);
    const TopicId id = log_.read()->topics.get(topic).id;
    if (id != 0) record({id, 0}, lag == pass.lag_by_topic.end() ? 0 : lag->second);
  }
  if (names.size() < subjects_per_step) return true;
  pass.after = names.back();
  return false;
}

void HistoryRecorder::record(Subject subject, std::int64_t lag) {
  const Figures figures{traffic_.totals(subject.first, subject.second), lag};
  const std::scoped_lock lock{mutex_};
  if (figures == Figures{} && !series_.contains(subject)) return;
  Series& series = series_[subject];
  series.seen_at = due_;
  std::vector<Sample>& samples = series.samples;
  // The last sample from before the hour stays, since it tells how the hour began.
  const auto recent = std::ranges::upper_bound(samples, due_ - history_length_ms, {}, &Sample::at);
  if (recent != samples.begin()) samples.erase(samples.begin(), recent - 1);
  if (samples.empty() || samples.back().figures != figures) samples.push_back({due_, figures});
  if (samples.size() == 1) samples.shrink_to_fit();
}

std::int64_t HistoryRecorder::lag_on(const std::string& group, const std::string& topic) const {
  std::int64_t lag = 0;
  for (const QueueProgress& queue : progress_.measure_topic(group, topic)) lag += queue.lag;
  return lag;
}

std::int64_t HistoryRecorder::present_lag(const std::string& topic,
                                          const std::string& group) const {
  std::int64_t lag = 0;
  for (const std::string& reader :
       group.empty() ? inspector_.group_names({}, std::numeric_limits<std::size_t>::max())
                     : std::vector{group}) {
    if (group.empty() && is_system_group(reader)) continue;
    for (const std::string& owed : summaries_.topics_owed_by(reader)) {
      if (topic.empty() || owed == topic) lag += lag_on(reader, owed);
    }
  }
  return lag;
}

Result<std::vector<Minute>> HistoryRecorder::last_hour(const std::string& topic,
                                                       const std::string& group) const {
  if (!topic.empty() && !group.empty())
    return fail(Cause::invalid_argument, "a history is of a topic or of a group. Name only one.");
  const TopicId topic_id = log_.read()->topics.get(topic).id;
  const GroupId group_id = log_.read()->groups.get(group).id;
  if (!topic.empty() && topic_id == 0) return no_such_topic(topic);
  if (!group.empty() && group_id == 0) return no_such_group(group);

  std::vector<Sample> samples;
  TimeMs due = 0;
  {
    const std::scoped_lock lock{mutex_};
    const auto found = series_.find({topic_id, group_id});
    if (found != series_.end()) samples = found->second.samples;
    due = due_;
  }
  const TimeMs now = host_.steady_ms();
  const TimeMs skew = wall_ms() - now;
  const Figures present{traffic_.totals(topic_id, group_id), present_lag(topic, group)};

  const auto figures_at = [&](TimeMs time) {
    if (time <= started_) return Figures{};
    // Once the wall clock has been set, the nearest sample stands for a minute's end.
    const TimeMs latest = time + (history_minute_ms / 2);
    if (time > now || latest >= due) return present;
    const auto later = std::ranges::upper_bound(samples, latest, {}, &Sample::at);
    return later == samples.begin() ? Figures{} : std::prev(later)->figures;
  };
  std::vector<Minute> minutes(Minute::per_history);
  TimeMs start = now - ((now + skew) % history_minute_ms) + history_minute_ms - history_length_ms;
  for (Minute& minute : minutes) {
    const TimeMs end = start + history_minute_ms;
    minute.at = start + skew;
    if (end > started_) {
      const Figures before = figures_at(start);
      const Figures after = figures_at(end);
      minute.recorded_ms = std::max<TimeMs>(std::min(end, now) - std::max(start, started_), 1);
      minute.sent = growth_between(before.totals.sent, after.totals.sent);
      minute.delivered = growth_between(before.totals.delivered, after.totals.delivered);
      minute.lag = after.lag;
    }
    start = end;
  }
  return minutes;
}

std::size_t HistoryRecorder::size() const {
  const std::scoped_lock lock{mutex_};
  std::size_t samples = 0;
  for (const auto& [subject, series] : series_) samples += series.samples.size();
  return samples;
}

}  // namespace keel::broker
