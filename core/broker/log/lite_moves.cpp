#include "broker/log/lite_moves.hpp"

#include "broker/log/leases.hpp"
#include "broker/state/lite_index.hpp"

namespace keel::broker {

std::optional<QueueOffset> lite_reset_target(const State& state, QueueKey queue,
                                             const OffsetsByQueue& targets) {
  bool is_concerned = false;
  const QueueOffset target = first_lite_offset_from(state, queue, [&](QueueKey parent) {
    const auto found = targets.find(queue_id_of(parent));
    is_concerned |= found != targets.end();
    return found == targets.end() ? max_offset : found->second;
  });
  return is_concerned ? std::optional{target} : std::nullopt;
}

void stage_lite_move(Writer& writer, GroupQueue reader, QueueOffset target, int& rows_left) {
  using enum Passage::Reason;
  const State& state = writer.state();
  const std::optional<QueueOffset> leased = first_leased(state, reader);
  const QueueOffset from = leased.value_or(lite_position(state, reader));

  // Most lite topics are simply read from start to end, and then have no history.
  OffsetHistory history = state.histories.get(reader);
  const bool had_history = !history.ranges.empty();
  if (!had_history) history.assign(0, OffsetHistory::no_end, {read});
  if (state.offsets.find(reader) == nullptr) history.assign(0, from, {before_start});
  history.assign(from, target, {skipped});
  history.assign(target, OffsetHistory::no_end, {read});
  if (had_history || history.ranges.size() > 1) writer.put(state.histories, reader, history);

  writer.put(state.offsets, reader, target);
  if (!leased) return;
  // This row makes the next pop give its leases names that none of the ended ones had.
  writer.put(state.resets, reader, {.target = target});
  cancel_leases(writer, reader, 0, rows_left);
}

}  // namespace keel::broker
