#pragma once

#include <keel/storage.hpp>

#include "broker/state/state.hpp"

namespace keel::broker {

class ArchivedQueues;
class BrokerLog;

/// The first offset that retention and purges have left, in a queue of the storage or in a lite
/// topic. It may be in the archive.
QueueOffset queue_start(const Storage& storage, const State& state, QueueKey queue);

/// Reads the storage's queues, with their archived part in front, and lite topics as if they were
/// such queues. Each call is as the storage's of that name, but a queue starts no earlier than its
/// row in `queue_starts` says.
///
/// Threading: any thread that does not hold the state's read lock.
class QueueView {
 public:
  /// With no archive, it shows only what the log holds.
  QueueView(const Storage& storage, const BrokerLog& log, const ArchivedQueues* archive = nullptr)
      : storage_(storage), log_(log), archive_(archive) {}

  QueueBounds queue_bounds(QueueKey queue, Position before) const {
    return is_lite_queue(queue) ? lite_bounds(queue, before) : stored_bounds(queue, before);
  }

  /// A lite topic is read without tag hashes.
  Result<QueueOffset> read_queue(const QueueRead& read, RecordVisitor visit) const {
    return is_lite_queue(read.queue) ? read_lite(read, visit) : read_stored(read, visit);
  }

  /// Whether a read from this offset goes to the archive.
  bool is_in_archive(QueueKey queue, QueueOffset offset) const;

  // The rest are not for lite topics. The searches may give an offset below the queue's start.

  Result<QueueOffset> find_by_time(QueueKey queue, TimeMs time) const;
  /// The offset of the queue's first record at or after `position`.
  Result<QueueOffset> find_by_position(QueueKey queue, Position position) const;
  /// As ArchivedQueues::read_sizes.
  Result<QueueOffset> read_sizes(const QueueRead& read, std::uint64_t exact_above,
                                 FunctionRef<void(RecordSize)> visit) const;

 private:
  struct RecordedStart {
    QueueOffset offset = 0;
    bool is_archived = false;
  };

  RecordedStart recorded_start(QueueKey queue) const;
  QueueBounds stored_bounds(QueueKey queue, Position before) const;
  Result<QueueOffset> read_stored(const QueueRead& read, RecordVisitor visit) const;
  QueueBounds lite_bounds(QueueKey queue, Position before) const;
  Result<QueueOffset> read_lite(const QueueRead& read, RecordVisitor visit) const;
  /// Takes a search that has ended at the start of the log on into the archive.
  Result<QueueOffset> go_on_in_archive(QueueKey queue, const Result<QueueOffset>& in_log,
                                       const auto& search) const;

  const Storage& storage_;
  const BrokerLog& log_;
  const ArchivedQueues* archive_;
};

}  // namespace keel::broker
