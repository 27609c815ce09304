#pragma once

#include <absl/container/btree_map.h>

#include <keel/storage.hpp>
#include <span>
#include <vector>

#include "broker/state/state.hpp"

namespace keel::broker {

class Writer;

/// Adds each message that names a lite topic to that lite topic's index, in the append that stores
/// the message. The writer shows it every message, so sends, timers, redrives and imports are
/// alike.
///
/// Threading: only under the write lock.
class LiteIndexer {
 public:
  explicit LiteIndexer(const Storage& storage) : storage_(storage) {}

  /// The record with this index in the next append names a lite topic. The name is borrowed.
  void note(std::size_t index, std::string_view name) { noted_.push_back({index, name}); }

  /// Call it before a flush. It adds the lite topics that grow to `grown`.
  void stage(Writer& writer, std::span<const RecordDraft> records, std::vector<QueueKey>& grown);
  void discard() { noted_.clear(); }

  /// Stages the rows that make a new lite topic, and gives its key. It has no places yet.
  static QueueKey create(Writer& writer, TopicId parent, std::string_view name);

 private:
  struct Noted {
    std::size_t index = 0;
    std::string_view name;
  };

  const Storage& storage_;
  std::vector<Noted> noted_;
};

}  // namespace keel::broker
