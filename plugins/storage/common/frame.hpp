// How a record lies in the log. A frame holds all that is needed to index it again.
//
//    0 size of the frame   u32     16 position      u64     48 tag hash    i32
//    4 CRC-32 of the rest  u32     24 time          i64     52 key hashes  u64 each
//    8 format version      u8      32 queue key     u64        payload
//    9 flags               u8      40 queue offset  i64
//   10 number of keys      u16
//   12 epoch               u32
//
// Numbers are big-endian. Frames follow each other with no padding, so a position is a count of
// bytes, and is the same in every storage that was given the same appends.
#pragma once

#include <cstddef>
#include <cstdint>
#include <keel/bytes.hpp>
#include <keel/storage.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace keel::storage {

std::uint32_t checksum(std::string_view bytes);

/// A view of one frame. It borrows the bytes.
class Frame {
 public:
  static constexpr std::size_t header_bytes = 52;
  /// The queue of a dropped frame that stands for no known record.
  static constexpr QueueKey no_queue = ~QueueKey{0};

  /// Checks nothing: `data` must hold a header, and a whole frame if keys or payload are read.
  explicit Frame(const char* data) : data_(data) {}

  /// The frame at the front of `bytes`, if it is whole, sound, and was written at `position`.
  static std::optional<Frame> verify(std::string_view bytes, Position position);

  /// As `verify`, but it copies the frame into `copy` first, and checks and returns that.
  static std::optional<Frame> verify_copy(std::string_view bytes, Position position,
                                          std::string& copy);

  static std::size_t size_of(const RecordDraft& record);

  /// Writes one frame for each record. `out` must have room for all of them.
  static void encode(const Append& append, std::span<const Placement> placements, char* out);

  /// Overwrites the start of `bytes`, so that they are one dropped frame and a whole append.
  static void encode_dropped(const Record& place, std::span<char> bytes);

  std::uint32_t size() const { return field<std::uint32_t>(size_at); }
  bool ends_append() const { return (field<std::uint8_t>(flags_at) & ends_append_flag) != 0; }
  /// A repair put it in the place of damaged bytes. It takes up an offset, and holds no record.
  bool is_dropped() const { return (field<std::uint8_t>(flags_at) & dropped_flag) != 0; }
  Epoch epoch() const { return field<Epoch>(epoch_at); }
  Position position() const { return field<Position>(position_at); }
  TimeMs time() const { return field<TimeMs>(time_at); }
  QueueKey queue() const { return field<QueueKey>(queue_at); }
  QueueOffset offset() const { return field<QueueOffset>(offset_at); }
  std::int32_t tag_hash() const { return field<std::int32_t>(tag_hash_at); }
  std::size_t key_count() const { return field<std::uint16_t>(key_count_at); }
  std::uint64_t key_hash(std::size_t index) const { return field<std::uint64_t>(key_at(index)); }

  Record record() const {
    return {.position = position(),
            .queue = queue(),
            .offset = offset(),
            .epoch = epoch(),
            .time = time(),
            .payload = {data_ + key_at(key_count()), data_ + size()}};
  }

 private:
  static constexpr std::uint8_t version = 1;
  static constexpr std::uint8_t ends_append_flag = 1;
  static constexpr std::uint8_t dropped_flag = 2;
  /// No queue gets this far, and counting on from here cannot overflow.
  static constexpr QueueOffset max_offset = QueueOffset{1} << 62;

  static constexpr std::size_t size_at = 0;
  static constexpr std::size_t checksum_at = 4;
  static constexpr std::size_t version_at = 8;
  static constexpr std::size_t flags_at = 9;
  static constexpr std::size_t key_count_at = 10;
  static constexpr std::size_t epoch_at = 12;
  static constexpr std::size_t position_at = 16;
  static constexpr std::size_t time_at = 24;
  static constexpr std::size_t queue_at = 32;
  static constexpr std::size_t offset_at = 40;
  static constexpr std::size_t tag_hash_at = 48;

  static constexpr std::size_t key_at(std::size_t index) {
    return header_bytes + (index * sizeof(std::uint64_t));
  }

  template <typename T>
  T field(std::size_t at) const {
    return load_big_endian<T>(data_ + at);
  }

  const char* data_;
};

/// The whole append at the front of some bytes.
struct Scan {
  /// Zero if there is none.
  std::size_t size = 0;
  /// Where the first unsound frame is, if there is none.
  Position fault = 0;
};

Scan scan_append(std::string_view bytes, Position position);

}  // namespace keel::storage
