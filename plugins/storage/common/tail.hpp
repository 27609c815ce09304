// The bounds of every live queue, and the index of the log since the last run.
#pragma once

#include <cstdint>
#include <iterator>
#include <keel/storage.hpp>
#include <span>
#include <unordered_map>
#include <vector>

#include "common/frame.hpp"
#include "common/run.hpp"

namespace keel::storage {

/// Threading: the caller locks.
class Tail {
 public:
  struct Queue {
    QueueOffset start = 0;
    /// The offset of `entries[0]`. Those from `start` up to here are in runs.
    QueueOffset first = 0;
    std::vector<QueueEntry> entries;

    /// The records that `place` has counted for this queue, in its call number `placing`.
    QueueOffset placed = 0;
    std::uint64_t placing = 0;

    QueueOffset end() const { return first + std::ssize(entries); }
    void restart_at(QueueOffset offset);
  };

  /// Starts with no queues.
  explicit Tail(Position start) : extent_{.start = start, .end = start} {}
  /// Continues where an intact run ends.
  explicit Tail(const Run& previous);

  const Extent& extent() const { return extent_; }
  /// Null for an unknown queue.
  const Queue* find(QueueKey queue) const;
  /// Oldest first.
  std::vector<Position> find_key(std::uint64_t hash) const { return positions_of(keys_, hash); }
  std::vector<std::uint64_t> find_hashes(std::uint32_t bits) const {
    return hashes_ending_in(keys_, bits);
  }
  bool has_record_at(Position position) const;

  /// Says where the records would go. Nothing moves until they are added.
  void place(std::span<const RecordDraft> records, std::span<Placement> placements);
  /// Indexes the frame that lies at the end. Appends and recovery both come through here.
  void add(const Frame& frame);
  /// Moves all entries into a run.
  RunPtr freeze();

  /// Starts each queue after what it had in the `expired` run.
  void expire_through(const Run& expired);
  void set_queue_start(QueueKey key, QueueOffset start);
  void drop_queue(QueueKey queue) { queues_.erase(queue); }

 private:
  Extent extent_;
  std::unordered_map<QueueKey, Queue> queues_;
  std::vector<KeyEntry> keys_;
  std::uint64_t placing_ = 0;
};

}  // namespace keel::storage
