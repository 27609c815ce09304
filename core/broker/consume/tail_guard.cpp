#include "broker/consume/tail_guard.hpp"

#include <algorithm>

namespace keel::broker {

void TailGuard::arm(Writer& writer, const Storage& storage) {
  const State& state = writer.state();
  for (const auto& [key, loss] : state.lost_tails) {
    if (loss.end < storage.queue_bounds(key.queue, end_of_log).start) {
      writer.erase(state.lost_tails, key);
    }
  }
  const auto last_group = static_cast<GroupId>(state.tallies.get(Tally::last_group_id));
  for (const auto& [name, topic] : state.topics) {
    for (std::int32_t id = 0; id < topic.widest; ++id) {
      const QueueKey queue = queue_key(topic.id, id);
      writer.put(state.lost_tails, {queue, writer.epoch()},
                 {storage.queue_bounds(queue, end_of_log).end, last_group});
    }
  }
}

std::optional<QueueOffset> TailGuard::check(GroupQueue reader, FunctionRef<std::string()> own_id,
                                            QueueOffset wanted, QueueBounds bounds) {
  OffsetHolder holder{reader};
  Epoch heeded = 0;
  {
    const auto state = ledger_.read();
    const auto losses_after = [&](Epoch epoch) {
      return state->lost_tails.between({reader.queue, epoch + 1}, {reader.queue + 1, 0});
    };
    if (losses_after(0).empty()) return std::nullopt;
    holder.client_id = own_id();

    QueueOffset safe = wanted;
    for (const auto& [key, loss] : losses_after(state->heeded_losses.get(holder))) {
      if (reader.group > loss.last_group || loss.end < bounds.start) continue;
      safe = std::min(safe, loss.end);
      heeded = key.epoch;
    }
    // The reply could be lost, so the reader counts as warned only once it has gone back.
    if (safe < wanted) return safe;
  }
  if (heeded != 0) {
    // If this fails, the reader is sent back once more, and sees some messages twice.
    std::ignore = ledger_.write([&](Writer& writer) {
      writer.put(writer.state().heeded_losses, holder, heeded);
      return Status{};
    });
  }
  return std::nullopt;
}

}  // namespace keel::broker
