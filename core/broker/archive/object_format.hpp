// How an archived object is laid out. All of it is part of the store's format.
//
//   contents  for each queue, its messages and then a MessageEntry for each of them
//             the directory: a QueuePart for each queue, sorted by queue
//             an IndexEntry for each message, sorted by position
//             an IndexEntry for each key of each message, sorted by key and then by position
//             for each of those three lists, the first key of each of its groups
//   object    the contents in blocks of 4 KiB, each sealed by the storage and followed by a CRC-32
//             the trailer: a magic text, the ObjectLayout, and a CRC-32
//
// So a queue's backlog is one range, and a look-up reads two small ones. A block's checksum and
// seal cover the object's name and the block's number, so a misplaced block is a damaged one.
#pragma once

#include <libdeflate.h>

#include "broker/state/archive_rows.hpp"
#include "broker/state/queue_keys.hpp"

namespace keel::broker {

inline constexpr std::uint64_t block_bytes = 4'096;
inline constexpr std::string_view trailer_magic = "KEELARC1";
inline constexpr std::size_t trailer_bytes = 40;

struct MessageEntry {
  static constexpr std::uint64_t bytes = 28;

  Position position = 0;
  TimeMs time = 0;
  std::uint32_t start = 0;
  /// Zero if a repair has dropped the message. It then has the position and time of the one before.
  std::uint32_t size = 0;
  std::int32_t tag_hash = 0;

  static auto fields(auto& e) { return std::tie(e.position, e.time, e.start, e.size, e.tag_hash); }
};

/// A queue that has older messages in the archive is listed even if it has none here. So a queue's
/// end never falls from one object to the next, and a binary search over the objects finds an
/// offset.
struct QueuePart {
  static constexpr std::uint64_t bytes = 28;

  QueueKey queue = 0;
  QueueOffset first = 0;
  std::uint32_t count = 0;
  std::uint32_t start = 0;
  std::uint32_t entries_start = 0;

  QueueOffset end() const { return first + count; }
  std::uint64_t entry_start(QueueOffset offset) const {
    return entries_start + (static_cast<std::uint64_t>(offset - first) * MessageEntry::bytes);
  }
  std::uint64_t size() const { return entry_start(end()) - start; }

  static auto fields(auto& p) {
    return std::tie(p.queue, p.first, p.count, p.start, p.entries_start);
  }
};

struct IndexEntry {
  static constexpr std::uint64_t bytes = 16;

  std::uint64_t key = 0;
  /// The places of the queue in the directory, and of the message in that queue's part.
  std::uint32_t part = 0;
  std::uint32_t number = 0;

  bool operator==(const IndexEntry&) const = default;
  static auto fields(auto& e) { return std::tie(e.key, e.part, e.number); }
};

/// Puts the topic last, so that a search for one key in every topic reads the same blocks.
constexpr std::uint64_t index_key(std::uint64_t key_hash) { return std::rotl(key_hash, 32); }

/// Entries of one size, each of which starts with a 64-bit key.
struct SortedList {
  std::uint64_t count = 0;
  std::uint64_t entry_bytes = 0;
  std::uint64_t start = 0;
  std::uint64_t first_keys_start = 0;

  std::uint64_t group_size() const { return block_bytes / entry_bytes; }
  std::uint64_t groups() const { return (count + group_size() - 1) / group_size(); }
  std::uint64_t entry_start(std::uint64_t index) const { return start + (index * entry_bytes); }
};

struct ObjectSections {
  explicit ObjectSections(const ObjectLayout& layout)
      : directory{layout.queues, QueuePart::bytes},
        positions{layout.messages, IndexEntry::bytes},
        keys{layout.keys, IndexEntry::bytes},
        end(layout.queue_bytes) {
    for (SortedList* list : {&directory, &positions, &keys}) {
      list->start = end;
      end = list->entry_start(list->count);
    }
    for (SortedList* list : {&directory, &positions, &keys}) {
      list->first_keys_start = end;
      end += list->groups() * sizeof(std::uint64_t);
    }
  }

  SortedList directory;
  SortedList positions;
  SortedList keys;
  std::uint64_t end;
};

/// Names the blocks of one object.
class BlockLabel {
 public:
  explicit BlockLabel(std::string_view object_name) : text_(object_name) {
    append_big_endian<std::uint64_t>(text_, 0);
  }

  std::string_view of(std::uint64_t block) {
    store_big_endian<std::uint64_t>(&text_[text_.size() - sizeof block], block);
    return text_;
  }

 private:
  std::string text_;
};

inline std::uint32_t block_checksum(std::string_view label, std::string_view sealed) {
  return libdeflate_crc32(crc32(label), sealed.data(), sealed.size());
}

inline std::string trailer_for(const ObjectLayout& layout) {
  std::string trailer{trailer_magic};
  encode(trailer, layout);
  encode(trailer, crc32(trailer));
  return trailer;
}

template <typename T>
T decoded(std::string_view bytes) {
  T value{};
  ByteReader in{bytes};
  decode(in, value);
  return value;
}

}  // namespace keel::broker
