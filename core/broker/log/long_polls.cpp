#include "broker/log/long_polls.hpp"

#include <algorithm>

namespace keel::broker {

void LongPolls::wake(LineId id, Line& line) {
  while (!line.waiters.empty()) {
    line.waiters.extract(line.waiters.begin()).mapped()();
    if (id != no_line) break;
  }
}

LongPolls::Watched& LongPolls::watched_for(Subject subject) {
  const auto [watched, is_new] = subjects_.try_emplace(subject);
  if (is_new) watched->second.last_change = forgotten_change_;
  return watched->second;
}

void LongPolls::changed(std::span<const Subject> subjects) {
  const std::scoped_lock lock{mutex_};
  const std::uint64_t change = ++changes_;
  for (const Subject subject : subjects) {
    Watched& watched = watched_for(subject);
    watched.last_change = change;
    for (auto& [id, line] : watched.lines) wake(id, line);
  }
}

void LongPolls::pass_turn(Subject subject, std::uint32_t group) {
  const std::scoped_lock lock{mutex_};
  Watched& watched = watched_for(subject);
  watched.last_change = ++changes_;
  const auto last = watched.lines.upper_bound(line_of(group, UINT8_MAX, -1));
  for (auto line = watched.lines.lower_bound(line_of(group, 0, 0)); line != last; ++line) {
    wake(line->first, line->second);
  }
}

bool LongPolls::has_waiting_pop(Subject subject, std::uint32_t group, std::uint8_t filter_slot) {
  const std::scoped_lock lock{mutex_};
  const auto watched = subjects_.find(subject);
  if (watched == subjects_.end()) return false;
  const auto& lines = watched->second.lines;
  return std::any_of(lines.lower_bound(line_of(group, filter_slot, 0)),
                     lines.upper_bound(line_of(group, filter_slot, -1)),
                     [](const auto& line) { return !line.second.waiters.empty(); });
}

TimeMs LongPolls::wake_due(TimeMs now) {
  const std::scoped_lock lock{mutex_};
  while (!alarms_.empty()) {
    const auto [time, subject, id] = *alarms_.begin();
    if (time > now) return time;
    alarms_.erase(alarms_.begin());
    Line& line = watched_for(subject).lines[id];
    line.alarm = never;
    wake(id, line);
  }
  return never;
}

TimeMs LongPolls::prune(TimeMs now) {
  constexpr TimeMs interval_ms = 60'000;
  constexpr int subjects_per_step = 1'024;
  if (now < next_prune_) return next_prune_;

  const std::scoped_lock lock{mutex_};
  auto subject = subjects_.lower_bound(next_to_prune_);
  for (int left = subjects_per_step; subject != subjects_.end() && left > 0; --left) {
    Watched& watched = subject->second;
    std::erase_if(watched.lines, [](const auto& line) {
      return line.second.waiters.empty() && line.second.alarm == never;
    });
    if (watched.lines.empty()) forgotten_change_ = std::max(forgotten_change_, watched.last_change);
    subject = watched.lines.empty() ? subjects_.erase(subject) : std::next(subject);
  }
  const bool is_done = subject == subjects_.end();
  next_to_prune_ = is_done ? 0 : subject->first;
  return is_done ? next_prune_ = now + interval_ms : now;
}

WaitId LongPolls::wait(const WaitPoint& point, std::function<void()> wake) {
  const std::scoped_lock lock{mutex_};
  const WaitId id = ++last_id_;
  Watched& watched = watched_for(point.subject);
  if (point.subject == no_wait().subject || watched.last_change > point.seen) {
    wake();
    return id;
  }
  Line& line = watched.lines[point.line];
  line.waiters.emplace(id, std::move(wake));
  if (point.alarm < line.alarm) {
    alarms_.erase({line.alarm, point.subject, point.line});
    line.alarm = point.alarm;
    alarms_.emplace(line.alarm, point.subject, point.line);
    scheduler_.run_by(line.alarm);
  }
  return id;
}

void LongPolls::cancel(const WaitPoint& point, WaitId wait) {
  const std::scoped_lock lock{mutex_};
  Watched& watched = watched_for(point.subject);
  Line& line = watched.lines[point.line];
  const bool had_the_turn = line.waiters.erase(wait) == 0 && point.line != no_line;
  if (had_the_turn) wake(point.line, line);
}

}  // namespace keel::broker
