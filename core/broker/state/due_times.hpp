// The due time in a timer's key is a log time, or an instant on the wall clock. Instants are stored
// above all log times, so that one table holds both, each kind in its own order.
#pragma once

#include <keel/types.hpp>

namespace keel::broker {

/// Part of the store's format.
inline constexpr TimeMs instant_base = TimeMs{1} << 62;
inline constexpr TimeMs first_instant = instant_base / 2;

constexpr TimeMs due_at_instant(TimeMs wall_time) { return instant_base + wall_time; }

/// The wall time at which a timer falls due, while the wall clock has this skew.
constexpr TimeMs wall_time_of(TimeMs due, TimeMs skew) {
  return due >= first_instant ? due - instant_base : due + skew;
}

}  // namespace keel::broker
