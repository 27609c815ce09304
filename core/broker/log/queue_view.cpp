#include "broker/log/queue_view.hpp"

#include "broker/log/archived_queues.hpp"
#include "broker/log/broker_log.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/lite_index.hpp"

namespace keel::broker {

namespace {

QueueOffset first_kept_offset(const Storage& storage, const State& state, QueueKey queue,
                              bool counts_archive) {
  const auto start_of = [&](QueueKey stored) {
    const QueueOffset recorded = state.queue_starts.get(stored).start;
    if (counts_archive && is_archived(state, topic_of(stored))) return recorded;
    return std::max(storage.queue_bounds(stored, end_of_log).start, recorded);
  };
  return is_lite_queue(queue) ? first_lite_offset_from(state, queue, start_of) : start_of(queue);
}

}  // namespace

QueueOffset queue_start(const Storage& storage, const State& state, QueueKey queue) {
  return first_kept_offset(storage, state, queue, /*counts_archive=*/true);
}

QueueView::RecordedStart QueueView::recorded_start(QueueKey queue) const {
  if (topic_of(queue) == 0) return {};
  const auto state = log_.read();
  return {state->queue_starts.get(queue).start,
          archive_ != nullptr && is_archived(*state, topic_of(queue))};
}

QueueBounds QueueView::stored_bounds(QueueKey queue, Position before) const {
  const auto [start, end] = storage_.queue_bounds(queue, before);
  const RecordedStart recorded = recorded_start(queue);
  // No reader is sent past what is committed, since a failover may use those offsets again.
  return {std::max(recorded.is_archived ? 0 : start, std::min(recorded.offset, end)), end};
}

Result<QueueOffset> QueueView::read_stored(const QueueRead& read, RecordVisitor visit) const {
  const RecordedStart start = recorded_start(read.queue);
  if (start.offset > 0 && read.from < start.offset) {
    return fail(Cause::not_found,
                "offset {} is below the start of its queue. Read from {} or later.", read.from,
                start.offset);
  }
  Result<QueueOffset> next = storage_.read_queue(read, visit);
  if (next || next.error().cause != Cause::not_found || !start.is_archived || read.from < 0)
    return next;
  return archive_->read_queue(read, visit);
}

bool QueueView::is_in_archive(QueueKey queue, QueueOffset offset) const {
  if (archive_ == nullptr || !recorded_start(queue).is_archived) return false;
  if (!is_lite_queue(queue)) return offset < storage_.queue_bounds(queue, end_of_log).start;
  const std::optional<ParentPlace> place = parent_place(*log_.read(), queue, offset);
  return place && place->offset < storage_.queue_bounds(place->queue, end_of_log).start;
}

Result<QueueOffset> QueueView::go_on_in_archive(QueueKey queue, const Result<QueueOffset>& in_log,
                                                const auto& search) const {
  if (!in_log || *in_log <= recorded_start(queue).offset || !is_in_archive(queue, *in_log - 1))
    return in_log;
  const Result<std::optional<QueueOffset>> archived = search();
  if (!archived) return archived.error();
  return archived->value_or(*in_log);
}

Result<QueueOffset> QueueView::find_by_time(QueueKey queue, TimeMs time) const {
  return go_on_in_archive(queue, storage_.find_by_time(queue, time),
                          [&] { return archive_->find_by_time(queue, time); });
}

Result<QueueOffset> QueueView::find_by_position(QueueKey queue, Position position) const {
  return go_on_in_archive(queue, storage_.queue_bounds(queue, position).end,
                          [&] { return archive_->find_by_position(queue, position); });
}

Result<QueueOffset> QueueView::read_sizes(const QueueRead& read, std::uint64_t exact_above,
                                          FunctionRef<void(RecordSize)> visit) const {
  return is_in_archive(read.queue, read.from) ? archive_->read_sizes(read, exact_above, visit)
                                              : storage_.read_sizes(read, visit);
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
      if (!unknown) bounds.start = first_kept_offset(storage_, *state, queue, archive_ != nullptr);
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
