#include "broker/log/recovery.hpp"

#include "broker/state/errors.hpp"

namespace keel::broker {
namespace {

Status replay_changes(const Storage& storage, QueueOffset from, State& state) {
  Status applied;

  const auto end =
      storage.read_queue({.queue = changes_queue, .from = from}, [&](const Record& record) {
        applied = state.apply(record.payload);
        return applied ? Visit::proceed : Visit::stop;
      });
  return end ? applied : end.error();
}

}  // namespace

Result<SnapshotEnd> last_snapshot(const Storage& storage) {
  std::optional<SnapshotEnd> snapshot;
  const QueueBounds bounds = storage.queue_bounds(snapshots_queue, end_of_log);
  // A repair may have dropped the last.
  for (QueueOffset from = bounds.end - 1; !snapshot && from >= bounds.start; --from) {
    const auto read =
        storage.read_queue({.queue = snapshots_queue, .from = from}, [&](const Record& record) {
          ByteReader in{record.payload};
          decode(in, snapshot.emplace());
          return Visit::stop;
        });
    if (!read) return read.error();
  }
  return snapshot.value_or(SnapshotEnd{});
}

Result<State> recover(Storage& storage) {
  const Result<SnapshotEnd> snapshot = last_snapshot(storage);
  if (!snapshot) return snapshot.error();
  if (const Position start = storage.bounds().start; start > snapshot->floor) {
    return fail(Cause::not_found,
                "the store is damaged: its log starts at position {}, but the broker's topics and "
                "offsets need it from {}. Restore the files that were removed.",
                start, snapshot->floor);
  }

  State state;
  const QueueOffset oldest = storage.queue_bounds(changes_queue, end_of_log).start;
  const Status replayed = replay_changes(storage, std::max(snapshot->replay_from, oldest), state);
  if (!replayed) return replayed.error();

  for (const auto& [queue, end] : state.queue_ends) storage.set_queue_start(queue, end);
  for (const auto& [id, topic] : state.deleted_topics) drop_queues(storage, id, topic);
  return state;
}

Status invalidate_snapshots(Storage& storage) {
  const LogBounds log = storage.bounds();
  std::string end;
  encode(end, SnapshotEnd{.replay_from = 0, .floor = log.start});
  const RecordDraft record{.queue = snapshots_queue, .payload = {end}};
  Placement placement;
  const auto appended = storage.append(
      {log.epoch, log.time, {&record, 1}, /*may_use_reserve=*/true}, {&placement, 1});
  return appended ? Status{} : appended.error();
}

void drop_queues(Storage& storage, TopicId id, const DeletedTopic& topic) {
  for (std::int32_t queue = 0; queue < topic.queues; ++queue) {
    storage.drop_queue(queue_key(id, queue));
  }
}

}  // namespace keel::broker
