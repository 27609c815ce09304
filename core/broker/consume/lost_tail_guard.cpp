#include "broker/consume/lost_tail_guard.hpp"

#include <algorithm>
#include <set>
#include <vector>

namespace keel::broker {

namespace {

/// The making of a group or a topic can be lost too, while its consumers run on. They are back
/// within this time, so until then new ones are guarded as well, and so is a queue whose recovered
/// end retention has passed.
constexpr TimeMs newcomers_guarded_ms = 300'000;

bool is_recent(const LostTail& loss, TimeMs now) {
  return now - loss.found_at < newcomers_guarded_ms;
}

auto losses_after(const State& state, Epoch epoch) {
  return state.lost_tails.between({changes_queue, epoch + 1}, {changes_queue + 1, 0});
}

void forget_old_losses(Writer& writer, const Storage& storage) {
  const State& state = writer.state();
  std::set<Epoch> remembered;
  for (const auto& [key, tail] : state.lost_tails) {
    if (key.queue == changes_queue) continue;
    if (tail.end < storage.queue_bounds(key.queue, end_of_log).start) {
      writer.erase(state.lost_tails, key);
    } else {
      remembered.insert(key.epoch);
    }
  }
  for (const auto& [key, loss] : losses_after(state, 0)) {
    if (!remembered.contains(key.epoch) && !is_recent(loss, writer.now())) {
      writer.erase(state.lost_tails, key);
    }
  }
}

}  // namespace

Status LostTailGuard::record_loss(Writer& writer, const Storage& storage) {
  forget_old_losses(writer, storage);
  const State& state = writer.state();
  writer.put(state.lost_tails, {changes_queue, writer.epoch()},
             {.last_group = static_cast<GroupId>(state.counters.get(StateCounter::last_group_id)),
              .last_topic = static_cast<TopicId>(state.counters.get(StateCounter::last_topic_id)),
              .found_at = writer.now()});
  std::vector<std::pair<QueueKey, QueueOffset>> ends;
  for (const auto& [name, topic] : state.topics) {
    for (std::int32_t id = 0; id < topic.widest; ++id) {
      const QueueKey queue = queue_key(topic.id, id);
      if (const QueueOffset end = storage.queue_bounds(queue, end_of_log).end; end > 0)
        ends.emplace_back(queue, end);
    }
  }
  for (const auto& [queue, end] : ends) {
    writer.put(state.lost_tails, {queue, writer.epoch()}, {.end = end});
    if (Status flushed = writer.flush_if_full(); !flushed) return flushed;
  }
  return {};
}

std::optional<QueueOffset> LostTailGuard::check(GroupQueue reader,
                                                FunctionRef<std::string()> own_id,
                                                QueueOffset wanted, QueueBounds bounds) {
  OffsetHolder holder{reader};
  Epoch acknowledged = 0;
  {
    const auto state = log_.read();
    if (state->lost_tails.size() == 0) return std::nullopt;

    holder.client_id = own_id();
    QueueOffset safe = wanted;
    for (const auto& [key, loss] : losses_after(*state, last_acknowledged(*state, holder))) {
      const LostTail* tail = state->lost_tails.find(QueueEpoch{reader.queue, key.epoch});
      const bool is_newcomer =
          topic_of(reader.queue) > loss.last_topic || reader.group > loss.last_group;
      const QueueOffset end = tail == nullptr ? 0 : tail->end;
      if ((is_newcomer || end < bounds.start) && !is_recent(loss, host_.now_ms())) continue;
      safe = std::min(safe, std::max(end, bounds.start));
      acknowledged = key.epoch;
    }
    // The reply could be lost, so the reader counts as warned only once it has gone back.
    if (safe < wanted) return safe;
  }
  if (acknowledged != 0) note_acknowledged(holder, acknowledged);
  return std::nullopt;
}

Epoch LostTailGuard::last_acknowledged(const State& state, const OffsetHolder& holder) const {
  const std::scoped_lock lock{mutex_};
  const auto found = unrecorded_.find(holder);
  return std::max(state.acknowledged_losses.get(holder),
                  found == unrecorded_.end() ? 0 : found->second);
}

void LostTailGuard::note_acknowledged(const OffsetHolder& holder, Epoch epoch) {
  const Status recorded = log_.write([&](Writer& writer) {
    const State& state = writer.state();
    if (state.has(holder.reader)) writer.put(state.acknowledged_losses, holder, epoch);
    return Status{};
  });
  if (recorded) return;
  const std::scoped_lock lock{mutex_};
  unrecorded_[holder] = epoch;
}

}  // namespace keel::broker
