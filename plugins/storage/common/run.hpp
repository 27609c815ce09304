// A run is the finished index of one stretch of the log, laid out to be used straight from a file:
// a header, the directory of queues, their entries, and the keys.
//
// Numbers are in the machine's byte order. A run from another kind of machine reads as damaged,
// and is rebuilt.
#pragma once

#include <atomic>
#include <cstdint>
#include <keel/function_ref.hpp>
#include <keel/storage.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "common/shared_bytes.hpp"

namespace keel::storage {

/// One record of a queue: what RocketMQ keeps in a ConsumeQueue.
struct QueueEntry {
  Position position;
  std::uint32_t size;
  std::int32_t tag_hash;
};

struct KeyEntry {
  std::uint64_t hash;
  Position position;
};

/// A queue as it was at the end of a run. Every live queue has one, with records there or not.
struct DirectoryEntry {
  QueueKey queue;
  QueueOffset start;
  /// The run holds the `count` offsets from `first` on.
  QueueOffset first;
  std::uint32_t count;
  std::uint32_t first_entry;

  QueueOffset end() const { return first + count; }
};

/// A stretch of the log. `latest` and `epoch` are those of the last append before `end`.
struct Extent {
  Position start = 0;
  Position end = 0;
  TimeMs earliest = 0;
  TimeMs latest = 0;
  Epoch epoch = 0;
  std::uint32_t unused = 0;

  bool empty() const { return start == end; }
};

/// The entries of one queue, on their way into a run.
struct QueueSlice {
  QueueKey queue;
  QueueOffset start;
  QueueOffset first;
  std::span<const QueueEntry> entries;
};

/// How many of a queue's entries lie below `position`.
QueueOffset count_before(std::span<const QueueEntry> entries, Position position);
bool has_entry_at(std::span<const QueueEntry> entries, Position position);

/// Where `hash` occurs in `keys`, in their order.
std::vector<Position> positions_of(std::span<const KeyEntry> keys, std::uint64_t hash);
/// The hashes in `keys` that have these lower 32 bits. It may repeat one.
std::vector<std::uint64_t> hashes_ending_in(std::span<const KeyEntry> keys, std::uint32_t bits);

class Run;
using RunPtr = std::shared_ptr<const Run>;

/// Immutable; any thread may use it. Only `extent` can be trusted before `intact` has said so.
/// A run in a file can turn into zeros at any time, so ask `intact` again after reading it.
class Run {
 public:
  /// Copies its arguments to the heap. The keys stay in log order, which keeps this quick.
  static RunPtr build(const Extent& extent, std::vector<QueueSlice> queues,
                      std::span<const KeyEntry> keys);

  /// Takes what `serialize` gave, and reads only the header. Null if that is damaged.
  static RunPtr open(SharedBytes bytes);

  /// A copy with sorted keys and checksums.
  SharedBytes serialize() const;

  /// A run on the heap that only knows where each queue starts and ends.
  RunPtr checkpoint() const;

  /// Checks the body the first time that it is asked, and each time that none of it has been lost.
  bool intact() const;
  /// Whether `intact` would read all of it, from a disk perhaps.
  bool is_unchecked() const { return health_ == Health::unknown; }

  /// The run that stands in for this damaged one, and lives as long. `rebuild` makes it once.
  Result<RunPtr> substitute(FunctionRef<Result<RunPtr>()> rebuild) const;

  const Extent& extent() const { return header_.extent; }
  std::span<const DirectoryEntry> directory() const;
  /// Nothing if the queue did not exist yet.
  std::optional<DirectoryEntry> find(QueueKey queue) const;
  std::span<const QueueEntry> entries(const DirectoryEntry& queue) const;
  /// Oldest first.
  std::vector<Position> find_key(std::uint64_t hash) const;
  /// As `hashes_ending_in`.
  std::vector<std::uint64_t> find_hashes(std::uint32_t bits) const;

 private:
  struct Header {
    std::uint32_t checksum = 0;
    std::uint32_t body_checksum = 0;
    std::uint64_t magic = 0;
    Extent extent;
    std::uint64_t queue_count = 0;
    std::uint64_t entry_count = 0;
    std::uint64_t key_count = 0;

    std::size_t entries_at() const;
    std::size_t keys_at() const;
    std::size_t total_bytes() const;
    std::uint32_t own_checksum() const;
  };

  enum class Form : std::uint8_t { built, serialized };
  enum class Health : std::uint8_t { unknown, intact, damaged };

  Run(const Header& header, SharedBytes bytes, Form form);

  Header header_;
  SharedBytes bytes_;
  Form form_;
  /// Cutting a file inside a page raises no signal. It does clear this byte, which is the last that
  /// is not zero.
  std::size_t last_set_byte_;
  mutable std::atomic<Health> health_;
  mutable std::mutex substitute_mutex_;
  mutable RunPtr substitute_;
};

}  // namespace keel::storage
