#include "broker/waiters.hpp"

namespace keel::broker {

void Waiters::wake(LineId id, Line& line) {
  while (!line.waiters.empty()) {
    line.waiters.extract(line.waiters.begin()).mapped()();
    if (id != no_line) break;
  }
}

void Waiters::changed(std::span<const Subject> subjects) {
  const std::scoped_lock lock{mutex_};
  const std::uint64_t change = ++changes_;
  for (const Subject subject : subjects) {
    Watched& watched = subjects_[subject];
    watched.last_change = change;
    for (auto& [id, line] : watched.lines) wake(id, line);
  }
}

void Waiters::pass_turn(Subject subject, std::uint32_t group) {
  const std::scoped_lock lock{mutex_};
  Watched& watched = subjects_[subject];
  watched.last_change = ++changes_;
  const auto last = watched.lines.upper_bound(line_of(group, -1));
  for (auto line = watched.lines.lower_bound(line_of(group, 0)); line != last; ++line) {
    wake(line->first, line->second);
  }
}

TimeMs Waiters::ring(TimeMs now) {
  const std::scoped_lock lock{mutex_};
  while (!alarms_.empty()) {
    const auto [time, subject, id] = *alarms_.begin();
    if (time > now) return time;
    alarms_.erase(alarms_.begin());
    Line& line = subjects_[subject].lines[id];
    line.alarm = never;
    wake(id, line);
  }
  return never;
}

WaitId Waiters::wait(const WaitPoint& point, std::function<void()> wake) {
  const std::scoped_lock lock{mutex_};
  const WaitId id = ++last_id_;
  Watched& watched = subjects_[point.subject];
  if (watched.last_change > point.seen) {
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

void Waiters::cancel(const WaitPoint& point, WaitId wait) {
  const std::scoped_lock lock{mutex_};
  Watched& watched = subjects_[point.subject];
  Line& line = watched.lines[point.line];
  const bool had_the_turn = line.waiters.erase(wait) == 0 && point.line != no_line;
  if (had_the_turn) wake(point.line, line);
}

}  // namespace keel::broker
