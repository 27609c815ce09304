// Maps wall times to log times, through the recorded steps of the wall clock.
#pragma once

#include <vector>

#include "broker/log/writer.hpp"

namespace keel::broker {

/// Past this, each new step replaces the oldest, and searches by time before it are less exact.
inline constexpr std::size_t max_clock_steps = 1'024;

/// The skew after the last recorded step.
TimeMs recorded_skew(const State& state);

/// Stages a row that says that the wall clock has this skew from now on.
void record_clock_step(Writer& writer, TimeMs skew);

/// The log times at which the wall clock showed `wall`, in order. There are several if it was set
/// back over that time. If it jumped over it, or has yet to reach it, there is one that stands in.
std::vector<TimeMs> log_times_of(const State& state, TimeMs wall, TimeMs now);

/// Both ends are included.
struct TimeRange {
  TimeMs earliest = 0;
  TimeMs latest = 0;
};

/// A range of log times that covers every moment at which the wall clock was within `wall`.
TimeRange log_range_of(const State& state, TimeRange wall);

}  // namespace keel::broker
