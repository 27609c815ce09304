#include "broker/tail_guard.hpp"

namespace keel::broker {

void TailGuard::arm(const State& state, const Storage& storage) {
  const std::scoped_lock lock{mutex_};
  last_old_group_ = static_cast<GroupId>(state.tally(Tally::last_group_id));
  caught_up_.clear();
  for (const auto& [name, topic] : state.topics) {
    for (std::int32_t id = 0; id < topic.widest; ++id) {
      const QueueKey queue = queue_key(topic.id, id);
      recovered_ends_[queue] = storage.queue_bounds(queue, end_of_log).end;
    }
  }
}

std::optional<QueueOffset> TailGuard::check(GroupQueue reader, QueueOffset wanted,
                                            QueueBounds bounds) {
  const std::scoped_lock lock{mutex_};
  if (reader.group > last_old_group_ || caught_up_.contains(reader)) return std::nullopt;
  const auto end = recovered_ends_.find(reader.queue);
  if (end == recovered_ends_.end() || end->second < bounds.start) return std::nullopt;
  // The reply could be lost, so the group counts as warned only once it has gone back.
  if (wanted > end->second) return end->second;
  caught_up_.insert(reader);
  return std::nullopt;
}

}  // namespace keel::broker
