#pragma once

#include "broker/archive/object_format.hpp"

namespace keel::broker {

/// Builds one archived object in memory, from queues that it is given in the order of their keys.
class ObjectWriter {
 public:
  /// Reads a queue, as Storage::read_queue does.
  using QueueReader = FunctionRef<Result<QueueOffset>(const QueueRead&, RecordVisitor)>;

  ObjectWriter(const Storage& storage, std::string name, std::size_t expected_bytes);

  /// The range may be empty.
  Status add_queue(QueueKey queue, QueueBounds range, QueueReader read);

  bool has_messages() const { return !positions_.empty(); }

  /// Completes `bytes`, and gives the object's row, in which `end` is not set.
  Result<ArchivedObject> finish();
  std::string_view bytes() const { return stored_; }

 private:
  void add_message(const Record& record, std::uint32_t number);
  /// Adds entries for the offsets that a repair has dropped.
  void pad_entries(std::size_t count);
  void write(std::string_view contents);
  void write_encoded(const auto& value);
  void write_block(std::string_view block);

  const Storage& storage_;
  ArchivedObject object_;
  BlockLabel label_;
  Status outcome_;

  std::string stored_;
  std::string open_block_;
  std::string encoded_;
  /// Of the contents so far.
  std::uint32_t size_ = 0;

  std::vector<MessageEntry> entries_;
  std::vector<QueuePart> directory_;
  std::vector<IndexEntry> positions_;
  std::vector<std::pair<IndexEntry, Position>> keys_;
};

}  // namespace keel::broker
