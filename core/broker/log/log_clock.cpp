#include "broker/log/log_clock.hpp"

#include <algorithm>
#include <cstdlib>

namespace keel::broker {
namespace {

/// Calls the same entry of the inner host.
template <typename Attached, auto entry, typename... Arguments>
auto forward(void* self, Arguments... arguments) {
  const keel_host& inner = static_cast<Attached*>(self)->inner.table();
  return (inner.*entry)(inner.self, arguments...);
}

}  // namespace

Host LogClock::attach(Host host) {
  AttachedHost& attached = hosts_.emplace_back(AttachedHost{host, *this});
  attached.table = {
      .struct_size = sizeof(keel_host),
      .self = &attached,
      .setting_number =
          forward<AttachedHost, &keel_host::setting_number, const char*, size_t, int64_t*>,
      .setting_text =
          forward<AttachedHost, &keel_host::setting_text, const char*, size_t, keel_bytes*>,
      .log = forward<AttachedHost, &keel_host::log, keel_log_level, keel_bytes>,
      .now_ms = [](void* self) { return static_cast<AttachedHost*>(self)->clock.now_ms(); },
      .counter = forward<AttachedHost, &keel_host::counter, const char*, const char*>,
      .count = host.table().count,
      .steady_ms = forward<AttachedHost, &keel_host::steady_ms>};
  return Host{attached.table};
}

TimeMs LogClock::skew_ms() const {
  TimeMs known = skew_.load();
  const TimeMs before = now_ms();
  const TimeMs measured = machine_.now_ms() - before;
  if (std::abs(measured - known) <= tolerance_ms) return known;
  // A thread that was paused between the two readings has not seen a step.
  if (const TimeMs pause = now_ms() - before; std::abs(pause) > 1) return skew_ms();
  return skew_.compare_exchange_strong(known, measured) ? measured : known;
}

void LogClock::set(TimeMs time) { offset_.store(time - machine_.steady_ms()); }

void LogClock::start_at(TimeMs last_in_log) {
  set(last_in_log);
  runs_with_log_.store(false);
}

void LogClock::catch_up(TimeMs leader_time) {
  const TimeMs offset = leader_time - machine_.steady_ms();
  if (offset > offset_.load()) offset_.store(offset);
  runs_with_log_.store(true);
}

void LogClock::follow(TimeMs leader_time) {
  // A smaller lead may only mean that the message was slow.
  constexpr TimeMs longest_transit_ms = 60'000;
  if (now_ms() - leader_time > longest_transit_ms) set(leader_time);
  catch_up(leader_time);
}

void LogClock::lead(TimeMs last_in_log, TimeMs recorded_skew) {
  if (!runs_with_log_.load()) {
    // With both clocks read in the same millisecond, the recorded skew stays exact.
    TimeMs steady = 0;
    TimeMs wall = 0;
    do {
      steady = machine_.steady_ms();
      wall = machine_.now_ms();
    } while (machine_.steady_ms() != steady);
    offset_.store(std::max(wall - recorded_skew, last_in_log) - steady);
  }
  catch_up(last_in_log);
  skew_.store(recorded_skew);
}

}  // namespace keel::broker
