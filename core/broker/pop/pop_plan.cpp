#include "broker/pop/pop_plan.hpp"

#include <algorithm>

namespace keel::broker {

TimeMs PopPlan::start_leases(const LogClock& clock, std::int64_t invisible_ms,
                             LeaseEdits& edits) const {
  const TimeMs now = clock.now_ms();
  const TimeMs wall_time = clock.to_wall(now);
  TimeMs taken_at = wall_time;
  for (const SeenLease& earlier : seen) {
    taken_at = std::max(taken_at, lease_name(wall_time, earlier.lease.taken_at));
  }

  for (auto [message, lease] : changes) {
    if (lease && lease->deliveries > 0) {
      lease->taken_at = taken_at;
      lease->visible_at = now + std::max<std::int64_t>(invisible_ms, 1);
    }
    lease ? edits.set(message, *lease) : edits.end(message);
  }
  return taken_at;
}

bool PopPlan::still_holds(const Writer& writer) const {
  const State& state = writer.state();
  const auto cursor_holds = [&](const CursorMove& move) {
    const QueueOffset* cursor = state.offsets.find(move.reader);
    return (cursor == nullptr ? !move.before : move.before == *cursor) && state.has(move.reader) &&
           state.cancelled_leases.find(move.reader) == nullptr;
  };
  const auto lease_holds = [&](const SeenLease& earlier) {
    const Lease* lease = find_lease(state, earlier.message);
    return lease != nullptr && *lease == earlier.lease;
  };
  return writer.epoch() == epoch && std::ranges::all_of(cursors, cursor_holds) &&
         std::ranges::all_of(seen, lease_holds);
}

void PopPlan::stage_cursors(Writer& writer) const {
  const State& state = writer.state();
  for (const CursorMove& move : cursors) {
    // The cursor is the broker's own, so a reset has been followed already.
    if (state.resets.find(move.reader) != nullptr) writer.erase(state.resets, move.reader);
    if (move.before != move.after) writer.put(state.offsets, move.reader, move.after);
  }
}

}  // namespace keel::broker
