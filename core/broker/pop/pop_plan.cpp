#include "broker/pop/pop_plan.hpp"

#include <absl/container/btree_map.h>

#include <algorithm>

#include "broker/log/passages.hpp"
#include "broker/pop/lease_survey.hpp"

namespace keel::broker {

void PopPlan::link_deliveries(Order order) {
  struct Linked {
    QueueOffset offset = 0;
    Lease* lease = nullptr;
  };
  absl::btree_map<std::pair<QueueKey, OrderKey>, Linked> latest;
  for (auto& [message, lease, is_delivery] : changes) {
    if (!lease || !is_delivery) continue;
    Linked& earlier = latest[{message.reader.queue, LeaseSurvey::key_in(order, lease->order_key)}];
    const QueueOffset distance = message.offset - earlier.offset;
    if (earlier.lease != nullptr && distance > 0 && distance <= INT32_MAX) {
      earlier.lease->links.after = lease->links.before = static_cast<std::uint32_t>(distance);
    }
    earlier = {message.offset, &*lease};
  }
}

TimeMs PopPlan::start_leases(const LogClock& clock, std::int64_t invisible_ms, TimeMs used_name,
                             LeaseEdits& edits) const {
  const TimeMs now = clock.now_ms();
  const TimeMs wall_time = clock.to_wall(now);
  TimeMs taken_at = lease_name(wall_time, used_name);
  for (const SeenLease& earlier : seen) {
    taken_at = std::max(taken_at, lease_name(wall_time, earlier.lease.taken_at));
  }

  for (auto [message, lease, is_delivery] : changes) {
    if (lease && is_delivery) {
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
  return writer.epoch() == epoch && filters.is_complete(state) &&
         std::ranges::all_of(cursors, cursor_holds) && std::ranges::all_of(seen, lease_holds);
}

void PopPlan::stage_cursors(Writer& writer) const {
  const State& state = writer.state();
  for (const CursorMove& move : cursors) {
    if (move.is_in_retry_topic) {
      // A member that comes back to pull these retries must not get them a second time.
      if (move.before != move.after) writer.put(state.resets, move.reader, {.target = move.after});
    } else if (state.resets.find(move.reader) != nullptr) {
      // The cursor is the broker's own, so a reset has been followed already.
      writer.erase(state.resets, move.reader);
    }
    if (move.before != move.after) writer.put(state.offsets, move.reader, move.after);
  }
}

std::vector<QueueBounds> PopPlan::judged_again(const State& state, const CursorMove& move) const {
  // The dropped messages make one range, since the record has room for only a few.
  std::vector<QueueBounds> ranges;
  for (const auto& [reader, offset] : filtered_out) {
    if (reader != move.reader) continue;
    if (ranges.empty()) ranges.push_back({offset});
    ranges.back().end = offset + 1;
  }
  for (const auto& [message, lease, is_delivery] : changes) {
    if (is_delivery && message.reader == move.reader && message.offset < move.from &&
        !was_in_force(state, message, filters.own())) {
      ranges.push_back({message.offset, message.offset + 1});
    }
  }
  return ranges;
}

void PopPlan::stage_passages(Writer& writer) const {
  std::span<const FilterExpression> in_force = filters.expressions;
  if (std::ranges::count(in_force, FilterExpression{.text = "*"}) > 0) in_force = {};
  // The retry topic has its own numbers for filters.
  std::optional<Passage> own_passage;
  std::optional<Passage> retry_passage;
  for (const CursorMove& move : cursors) {
    // A lite topic that is read from its start needs no history.
    if (is_lite_queue(move.reader.queue) && (move.before || move.from == 0)) continue;
    const ReadRange range{.skipped_from = move.from,
                          .first = move.from,
                          .judged_again = judged_again(writer.state(), move)};
    const bool has_read = !move.before || move.after > move.from;
    if (range.judged_again.empty() &&
        (!has_read || is_reading_recorded(writer.state(), move.reader, move.from, in_force))) {
      continue;
    }
    std::optional<Passage>& passage = move.is_in_retry_topic ? retry_passage : own_passage;
    if (!passage) passage = stage_filters(writer, move.reader, in_force);
    stage_reading(writer, move.reader, range, *passage);
  }
}

}  // namespace keel::broker
