#include "broker/log/queue_view.hpp"

#include "broker/log/broker_log.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/lite_index.hpp"

namespace keel::broker {

QueueOffset queue_start(const Storage& storage, const State& state, QueueKey queue) {
  const auto start_of = [&](QueueKey stored) {
    return std::max(storage.queue_bounds(stored, end_of_log).start,
                    state.queue_starts.get(stored).start);
  };
  return is_lite_queue(queue) ? first_lite_offset_from(state, queue, start_of) : start_of(queue);
}

QueueOffset QueueView::recorded_start(QueueKey queue) const {
  return topic_of(queue) == 0 ? 0 : log_.read()->queue_starts.get(queue).start;
}

QueueBounds QueueView::stored_bounds(QueueKey queue, Position before) const {
  const auto [start, end] = storage_.queue_bounds(queue, before);
  // No reader is sent past what is committed, since a failover may use those offsets again.
  return {std::max(start, std::min(recorded_start(queue), end)), end};
}

Result<QueueOffset> QueueView::read_stored(const QueueRead& read, RecordVisitor visit) const {
  if (const QueueOffset start = recorded_start(read.queue); start > 0 && read.from < start) {
    return fail(Cause::not_found,
                "offset {} is below the start of its queue. Read from {} or later.", read.from,
                start);
  }
  return storage_.read_queue(read, visit);
}

QueueBounds QueueView::lite_bounds(QueueKey queue, Position before) const {
  // The storage may have to read an old index for this, so it is asked with no lock held.
  std::vector<std::pair<QueueKey, QueueOffset>> ends;
  while (true) {
    QueueBounds bounds;
    std::optional<QueueKey> unknown;
    const auto end_of = [&](QueueKey parent) {
      const auto known = std::ranges::find(ends, parent, [](const auto& one) { return one.first; });
      if (known != ends.end()) return known->second;
      unknown = parent;
      return max_offset;
    };
    {
      const auto state = log_.read();
      bounds.end = lite_end_before(*state, queue, end_of);
      if (!unknown) bounds.start = queue_start(storage_, *state, queue);
    }
    if (!unknown) return {bounds.start, std::max(bounds.start, bounds.end)};
    ends.emplace_back(*unknown, storage_.queue_bounds(*unknown, before).end);
  }
}

Result<QueueOffset> QueueView::read_lite(const QueueRead& read, RecordVisitor visit) const {
  QueueOffset next = read.from;
  for (Visit wish = Visit::proceed;
       wish == Visit::proceed && std::cmp_less(next - read.from, read.max_scanned);) {
    const std::optional<ParentPlace> place = parent_place(*log_.read(), read.queue, next);
    if (!place) break;
    if (place->lite_offset > next) {
      // Retention or a repair has taken the places in between.
      ++next;
      continue;
    }
    const QueueRead one{.queue = place->queue,
                        .from = place->offset,
                        .before = read.before,
                        .max_scanned = 1,
                        .only_from_memory = read.only_from_memory};
    const Result<QueueOffset> end = read_stored(one, [&](Record record) {
      record.queue = read.queue;
      record.offset = next;
      return wish = visit(record);
    });
    if (!end && (next == read.from || end.error().cause != Cause::not_found)) return end.error();
    if (!end || *end == place->offset) break;
    ++next;
  }
  return next;
}

}  // namespace keel::broker
