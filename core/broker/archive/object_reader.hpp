#pragma once

#include <optional>

#include "broker/archive/object_contents.hpp"

namespace keel::broker {

/// Finds queues and messages in one archived object.
///
/// Threading: one thread at a time.
class ObjectReader {
 public:
  using EntryVisitor = FunctionRef<Visit(QueueOffset, const MessageEntry&)>;

  ObjectReader(ObjectSource& source, ArchivedObject object, Fetching fetching)
      : contents_(source, std::move(object), fetching) {}

  Status load_whole() { return contents_.load_whole(); }

  Result<std::vector<QueuePart>> directory();
  Result<std::optional<QueuePart>> find_queue(QueueKey queue);

  /// As Storage::read_queue, from an offset that the part holds, and no further than its end. It
  /// fails only if it can pass nothing.
  Result<QueueOffset> read(const QueuePart& part, const QueueRead& read, RecordVisitor visit);

  /// Brings all of the part into the cache with one call, if that has the room.
  Status prefetch(const QueuePart& part) {
    return contents_.prefetch(part.start, part.start + part.size());
  }

  /// Visits the entries from `from` on, and fetches no message.
  Status for_each_entry(const QueuePart& part, QueueOffset from, EntryVisitor visit);

  /// The first offset whose entry `is_late`, or else the part's end.
  Result<QueueOffset> partition(const QueuePart& part,
                                FunctionRef<bool(const MessageEntry&)> is_late);

  /// These two visit the newest first, and say whether the visitor has stopped them.
  Result<Visit> find_position(Position position, RecordVisitor visit) {
    return find(contents_.sections().positions, position, visit);
  }
  Result<Visit> find_key(std::uint64_t key_hash, RecordVisitor visit) {
    return find(contents_.sections().keys, index_key(key_hash), visit);
  }

 private:
  template <typename Entry>
  Result<std::vector<Entry>> entries_with_key(const SortedList& list, std::uint64_t key);
  Result<Visit> find(const SortedList& list, std::uint64_t key, RecordVisitor visit);
  Result<MessageEntry> entry_at(const QueuePart& part, QueueOffset offset, SharedExtent& held,
                                QueueOffset useful_end);

  ObjectContents contents_;
};

}  // namespace keel::broker
