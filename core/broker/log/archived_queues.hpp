#pragma once

#include <absl/container/btree_map.h>

#include <atomic>
#include <chrono>
#include <mutex>

#include "broker/archive/object_reader.hpp"
#include "broker/log/worker_pool.hpp"
#include "broker/state/topic_objects.hpp"

namespace keel::broker {

class BrokerLog;

/// Reads the part of the queues that is in the archive. Each call is as the storage's of that name.
/// Only `read_at` and `find_by_key` look at where a queue starts; QueueView does that for the rest.
///
/// Threading: any thread that does not hold the state's read lock.
class ArchivedQueues {
 public:
  ArchivedQueues(ObjectSource& source, const BrokerLog& log) : source_(source), log_(log) {}

  /// These two stop at the end of an object. With `only_from_memory`, only the cache is read.
  Result<QueueOffset> read_queue(const QueueRead& read, RecordVisitor visit) const;
  /// What an object holds of the queue counts as one record, if it has no more than `exact_above`
  /// bytes.
  Result<QueueOffset> read_sizes(const QueueRead& read, std::uint64_t exact_above,
                                 FunctionRef<void(RecordSize)> visit) const;

  Status read_at(Position position, FunctionRef<void(const Record&)> visit) const;
  Status find_by_key(const KeySearch& search, RecordVisitor visit) const;

  /// Each gives nothing if all of the archive is earlier, and may give an offset below the start.
  Result<std::optional<QueueOffset>> find_by_time(QueueKey queue, TimeMs time) const;
  Result<std::optional<QueueOffset>> find_by_position(QueueKey queue, Position position) const;

  /// For reads that nothing else may wait behind.
  WorkerPool& fetchers() const { return fetchers_; }

  /// For statistics, which must be answered however slow the archive is. Runs `fetch` on a fetcher,
  /// and waits for it only within an allowance that all callers share.
  void fetch_briefly(std::function<void()> fetch) const;

 private:
  struct Location {
    ObjectRow row;
    QueuePart part;
  };
  struct Search;
  /// Where an object starts, and where a queue's part in it ends.
  struct Place {
    Position object = 0;
    QueueOffset end = -1;
  };

  /// The part that holds the offset or, if a repair has left none that does, the next one.
  Result<Location> locate(QueueKey queue, QueueOffset offset, Fetching fetching) const;
  /// Narrows the search with the first sound object from `from` on.
  Status probe(Search& search, Position from) const;
  Place last_place_of(QueueKey queue, QueueOffset offset) const;
  void remember_place(const Location& location) const;

  Result<std::optional<QueueOffset>> find_first(
      QueueKey queue, FunctionRef<bool(const MessageEntry&)> is_late) const;
  bool is_kept(const Record& record) const;

  ObjectSource& source_;
  const BrokerLog& log_;

  mutable std::mutex mutex_;
  /// The parts that were read lately, by their queues and first offsets.
  mutable absl::btree_map<std::pair<QueueKey, QueueOffset>, Place> places_;
  mutable std::chrono::steady_clock::time_point allowance_began_;
  mutable std::atomic<int> brief_fetches_ = 0;
  mutable WorkerPool fetchers_{"keel-archive-rd"};
};

}  // namespace keel::broker
