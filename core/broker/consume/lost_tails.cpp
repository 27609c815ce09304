#include "broker/consume/lost_tails.hpp"

#include <algorithm>
#include <set>
#include <vector>

namespace keel::broker {
namespace {

bool is_recent(const LostTail& loss, TimeMs now) {
  constexpr TimeMs reconnection_ms = 300'000;
  return now - loss.found_at < reconnection_ms;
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

Status record_lost_tail(Writer& writer, const Storage& storage) {
  forget_old_losses(writer, storage);
  const State& state = writer.state();
  writer.put(state.lost_tails, {changes_queue, writer.epoch()}, {.found_at = writer.now()});

  std::vector<std::pair<QueueKey, QueueOffset>> ends;
  for (const auto& [name, topic] : state.topics) {
    for (std::int32_t id = 0; id < topic.widest; ++id) {
      const QueueKey queue = queue_key(topic.id, id);
      const QueueOffset end = storage.queue_bounds(queue, end_of_log).end;
      if (end > 0) ends.emplace_back(queue, end);
    }
  }
  for (const auto& [queue, end] : ends) {
    writer.put(state.lost_tails, {queue, writer.epoch()}, {.end = end});
    if (Status flushed = writer.flush_if_full(); !flushed) return flushed;
  }
  return {};
}

Epoch last_loss(const State& state) {
  const auto losses = losses_after(state, 0);
  return losses.empty() ? 0 : std::prev(losses.end())->first.epoch;
}

std::optional<Epoch> epoch_before_recent_loss(const State& state, TimeMs now) {
  for (const auto& [key, loss] : losses_after(state, 0)) {
    if (is_recent(loss, now)) return key.epoch - 1;
  }
  return std::nullopt;
}

std::optional<QueueOffset> recovered_end(const State& state, QueueKey queue, Epoch after,
                                         QueueOffset queue_start, TimeMs now) {
  for (const auto& [key, loss] : losses_after(state, after)) {
    const QueueOffset end = state.lost_tails.get({queue, key.epoch}).end;
    if (end >= queue_start || is_recent(loss, now)) return end;
  }
  return std::nullopt;
}

}  // namespace keel::broker
