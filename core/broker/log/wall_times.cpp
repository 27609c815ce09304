#include "broker/log/wall_times.hpp"

#include <algorithm>

namespace keel::broker {
namespace {

/// Clients send the extremes of 64 bits for "no limit". Within this bound no sum overflows.
constexpr TimeMs farthest = TimeMs{1} << 61;

/// The log times between two steps. Both ends are included, since a step takes no time.
struct Period {
  TimeMs start = -farthest;
  TimeMs end = farthest;
  TimeMs skew = 0;
};

std::vector<Period> periods_of(const State& state) {
  std::vector<Period> periods(1);
  for (const auto& [time, step] : state.clock_steps) {
    periods.back().end = time;
    periods.back().skew = step.skew_before;
    periods.push_back({.start = time, .skew = step.skew});
  }
  return periods;
}

}  // namespace

TimeMs recorded_skew(const State& state) {
  return state.clock_steps.size() == 0 ? 0 : std::prev(state.clock_steps.end())->second.skew;
}

void record_clock_step(Writer& writer, TimeMs skew) {
  const auto& steps = writer.state().clock_steps;
  const ClockStep* same_time = steps.find(writer.now());
  if (same_time == nullptr && steps.size() >= max_clock_steps) {
    writer.erase(steps, steps.begin()->first);
  }
  const TimeMs before =
      same_time == nullptr ? recorded_skew(writer.state()) : same_time->skew_before;
  writer.put(steps, writer.now(), {.skew_before = before, .skew = skew});
}

std::vector<TimeMs> log_times_of(const State& state, TimeMs wall, TimeMs now) {
  // Whoever names a time this close to the present means the present, whatever came before.
  constexpr TimeMs present_ms = 2'000;
  wall = std::clamp(wall, -farthest / 2, farthest / 2);
  std::vector<Period> periods = periods_of(state);
  const TimeMs by_present_skew = wall - periods.back().skew;
  if (std::abs(by_present_skew - now) <= present_ms && by_present_skew >= periods.back().start) {
    return {by_present_skew};
  }

  periods.back().end = now;
  std::vector<TimeMs> times;
  TimeMs stand_in = by_present_skew;
  for (const Period& period : periods) {
    const TimeMs time = wall - period.skew;
    if (time >= period.start && time <= period.end) times.push_back(time);
    if (time > period.end && by_present_skew <= now) stand_in = period.end;
  }
  if (times.empty()) times.push_back(stand_in);
  return times;
}

TimeRange log_range_of(const State& state, TimeRange wall) {
  TimeRange range{farthest, -farthest};
  for (const Period& period : periods_of(state)) {
    const auto in_log = [&](TimeMs time) {
      return std::clamp(time, -farthest, farthest) - period.skew;
    };
    const TimeMs first = std::max(in_log(wall.earliest), period.start);
    const TimeMs last = std::min(in_log(wall.latest), period.end);
    if (first <= last) range = {std::min(range.earliest, first), std::max(range.latest, last)};
  }
  return range;
}

}  // namespace keel::broker
