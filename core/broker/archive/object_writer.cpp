#include "broker/archive/object_writer.hpp"

#include <algorithm>
#include <keel/archive.hpp>
#include <keel/message.hpp>

#include "broker/state/errors.hpp"
#include "broker/state/message_keys.hpp"

namespace keel::broker {

ObjectWriter::ObjectWriter(const Storage& storage, std::string name, std::size_t expected_bytes)
    : storage_(storage),
      object_{.name = std::move(name),
              .earliest = std::numeric_limits<TimeMs>::max(),
              .layout = {.seal_key = storage.seal_key()}},
      label_(object_.name) {
  stored_.reserve(expected_bytes + (expected_bytes / 8));
}

void ObjectWriter::write_encoded(const auto& value) {
  encoded_.clear();
  encode(encoded_, value);
  write(encoded_);
}

Status ObjectWriter::add_queue(QueueKey queue, QueueBounds range, QueueReader read) {
  const auto count = static_cast<std::uint32_t>(range.end - range.start);
  QueuePart part{queue, range.start, count, size_};
  entries_.clear();
  for (QueueOffset next = range.start; next < range.end;) {
    const QueueRead rest{
        .queue = queue, .from = next, .max_scanned = static_cast<std::size_t>(range.end - next)};
    const Result<QueueOffset> passed = read(rest, [&](const Record& record) {
      add_message(record, static_cast<std::uint32_t>(record.offset - range.start));
      return Visit::proceed;
    });
    if (!passed) return passed.error();
    if (std::exchange(next, *passed) == *passed) return deleted_meanwhile();
  }
  pad_entries(count);
  part.entries_start = size_;
  for (const MessageEntry& entry : entries_) write_encoded(entry);
  directory_.push_back(part);
  return outcome_;
}

void ObjectWriter::add_message(const Record& record, std::uint32_t number) {
  std::string_view payload = record.payload;
  const MessageKeys keys = MessageKeys::of(next_record(payload).value_or(Message{}));
  const auto part = static_cast<std::uint32_t>(directory_.size());
  keys.for_each_key([&](std::string_view key) {
    keys_.emplace_back(IndexEntry{index_key(key_hash(topic_of(record.queue), key)), part, number},
                       record.position);
  });
  positions_.push_back({record.position, part, number});

  pad_entries(number);
  entries_.push_back({record.position, record.time, size_,
                      static_cast<std::uint32_t>(record.payload.size()), tag_hash(keys.tag)});
  object_.earliest = std::min(object_.earliest, record.time);
  object_.latest = std::max(object_.latest, record.time);
  write(record.payload);
}

void ObjectWriter::pad_entries(std::size_t count) {
  MessageEntry dropped = entries_.empty() ? MessageEntry{} : entries_.back();
  dropped.size = 0;
  entries_.resize(count, dropped);
}

Result<ArchivedObject> ObjectWriter::finish() {
  std::ranges::sort(positions_, {}, &IndexEntry::key);
  std::ranges::sort(keys_, {}, [](const auto& key) { return std::tie(key.first.key, key.second); });
  keys_.erase(std::unique(keys_.begin(), keys_.end()), keys_.end());

  ObjectLayout& layout = object_.layout;
  layout.queue_bytes = size_;
  layout.queues = static_cast<std::uint32_t>(directory_.size());
  layout.messages = static_cast<std::uint32_t>(positions_.size());
  layout.keys = static_cast<std::uint32_t>(keys_.size());
  for (const QueuePart& part : directory_) write_encoded(part);
  for (const IndexEntry& entry : positions_) write_encoded(entry);
  for (const auto& key : keys_) write_encoded(key.first);

  const auto write_first_keys = [&](const SortedList& list, const auto& key_at) {
    for (std::size_t i = 0; i < list.count; i += list.group_size()) write_encoded(key_at(i));
  };
  const ObjectSections sections{layout};
  write_first_keys(sections.directory, [&](std::size_t i) { return directory_[i].queue; });
  write_first_keys(sections.positions, [&](std::size_t i) { return positions_[i].key; });
  write_first_keys(sections.keys, [&](std::size_t i) { return keys_[i].first.key; });
  if (!open_block_.empty()) write(std::string(block_bytes - open_block_.size(), '\0'));
  if (!outcome_) return outcome_.error();

  stored_ += trailer_for(layout);
  object_.bytes = stored_.size();
  return object_;
}

void ObjectWriter::write(std::string_view contents) {
  while (!contents.empty()) {
    const std::string_view piece = contents.substr(0, block_bytes - open_block_.size());
    contents.remove_prefix(piece.size());
    open_block_ += piece;
    size_ += static_cast<std::uint32_t>(piece.size());
    if (open_block_.size() < block_bytes) return;
    if (outcome_) write_block(open_block_);
    open_block_.clear();
  }
}

void ObjectWriter::write_block(std::string_view block) {
  const std::size_t start = stored_.size();
  const std::string_view label = label_.of((size_ / block_bytes) - 1);
  outcome_ = storage_.seal({object_.layout.seal_key, label}, block, stored_);
  if (!outcome_) return;
  encode(stored_, block_checksum(label, std::string_view{stored_}.substr(start)));

  std::uint32_t& stored_block_bytes = object_.layout.stored_block_bytes;
  if (start == 0) stored_block_bytes = static_cast<std::uint32_t>(stored_.size());
  if (stored_.size() - start != stored_block_bytes) {
    outcome_ = Error{Cause::internal,
                     "the storage's `seal` gives results of different sizes. Tell its author."};
  } else if (stored_.size() + trailer_bytes > max_object_bytes) {
    outcome_ = fail(Cause::limit_reached,
                    "an object would have over {} MiB. Lower archive_object_size under [broker].",
                    max_object_bytes >> 20);
  }
}

}  // namespace keel::broker
