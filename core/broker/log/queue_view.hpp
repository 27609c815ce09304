#pragma once

#include <keel/storage.hpp>

#include "broker/state/state.hpp"

namespace keel::broker {

class BrokerLog;

/// The first offset that retention and purges have left, in a queue of the storage or in a lite
/// topic.
QueueOffset queue_start(const Storage& storage, const State& state, QueueKey queue);

/// Reads the storage's queues, and lite topics as if they were such queues. Each call is as the
/// storage's of that name, but a queue starts no earlier than its row in `queue_starts` says.
///
/// Threading: any thread that does not hold the state's read lock.
class QueueView {
 public:
  QueueView(const Storage& storage, const BrokerLog& log) : storage_(storage), log_(log) {}

  QueueBounds queue_bounds(QueueKey queue, Position before) const {
    return is_lite_queue(queue) ? lite_bounds(queue, before) : stored_bounds(queue, before);
  }

  /// A lite topic is read without tag hashes.
  Result<QueueOffset> read_queue(const QueueRead& read, RecordVisitor visit) const {
    return is_lite_queue(read.queue) ? read_lite(read, visit) : read_stored(read, visit);
  }

 private:
  QueueOffset recorded_start(QueueKey queue) const;
  QueueBounds stored_bounds(QueueKey queue, Position before) const;
  Result<QueueOffset> read_stored(const QueueRead& read, RecordVisitor visit) const;
  QueueBounds lite_bounds(QueueKey queue, Position before) const;
  Result<QueueOffset> read_lite(const QueueRead& read, RecordVisitor visit) const;

  const Storage& storage_;
  const BrokerLog& log_;
};

}  // namespace keel::broker
