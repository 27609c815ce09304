#include "broker/log/recovery.hpp"

#include "broker/errors.hpp"

namespace keel::broker {

Result<SnapshotEnd> last_snapshot(const Storage& storage) {
  SnapshotEnd snapshot;
  const QueueBounds bounds = storage.queue_bounds(snapshots_queue, end_of_log);
  if (bounds.start == bounds.end) return snapshot;
  const auto read = storage.read_queue({.queue = snapshots_queue, .from = bounds.end - 1},
                                       [&](const Record& record) {
                                         ByteReader in{record.payload};
                                         decode(in, snapshot);
                                         return Visit::stop;
                                       });
  if (!read) return read.error();
  return snapshot;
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
  Status applied;
  const auto replayed = storage.read_queue({.queue = changes_queue, .from = snapshot->replay_from},
                                           [&](const Record& record) {
                                             applied = state.apply(record.payload);
                                             return applied ? Visit::proceed : Visit::stop;
                                           });
  if (!replayed) return replayed.error();
  if (!applied) return applied.error();

  for (const auto& [queue, end] : state.queue_ends) storage.set_queue_start(queue, end);
  for (const auto& [id, topic] : state.deleted_topics) drop_queues(storage, id, topic);
  return state;
}

void drop_queues(Storage& storage, TopicId id, const DeletedTopic& topic) {
  for (std::int32_t queue = 0; queue < topic.queues; ++queue) {
    storage.drop_queue(queue_key(id, queue));
  }
}

}  // namespace keel::broker
