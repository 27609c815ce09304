#include "common/frame.hpp"
#include "common/crc_combine.hpp"

#include <libdeflate.h>

namespace keel::storage {

std::uint32_t checksum(std::string_view bytes) {
  return libdeflate_crc32(0, bytes.data(), bytes.size());
}

namespace {

/// `bytes` end with the record's payload.
std::uint32_t checksum_of(const RecordDraft& record, std::string_view bytes) {
  if (!record.payload_crc) return checksum(bytes);
  const std::size_t covered = record.payload[1].size() + record.payload[2].size();
  return combine_crc32(checksum(bytes.substr(0, bytes.size() - covered)), *record.payload_crc,
                       static_cast<std::uint32_t>(covered));
}

}  // namespace

std::optional<Frame> Frame::verify(std::string_view bytes, Position position) {
  if (bytes.size() < header_bytes) return std::nullopt;
  const Frame frame(bytes.data());
  const bool sound = frame.field<std::uint8_t>(version_at) == version &&
                     frame.position() == position && frame.size() >= key_at(frame.key_count()) &&
                     frame.size() <= bytes.size() && frame.offset() >= 0 &&
                     frame.offset() <= max_offset &&
                     frame.field<std::uint32_t>(checksum_at) ==
                         checksum(bytes.substr(version_at, frame.size() - version_at));
  return sound ? std::optional(frame) : std::nullopt;
}

std::optional<Frame> Frame::verify_copy(std::string_view bytes, Position position,
                                        std::string& copy) {
  if (bytes.size() < header_bytes) return std::nullopt;
  // A damaged size must not make the copy huge.
  constexpr std::size_t largest_frame = key_at(max_keys_per_record) + max_append_bytes;
  bytes = bytes.substr(0, std::min<std::size_t>(Frame(bytes.data()).size(), largest_frame));
  if (copy.size() < bytes.size()) copy.resize(bytes.size());
  return verify({copy.data(), bytes.copy(copy.data(), bytes.size())}, position);
}

std::size_t Frame::size_of(const RecordDraft& record) {
  std::size_t size = key_at(record.key_hashes.size());
  for (const std::string_view part : record.payload) size += part.size();
  return size;
}

void Frame::encode(const Append& append, std::span<const Placement> placements, char* out) {
  for (std::size_t i = 0; i < append.records.size(); ++i) {
    const RecordDraft& record = append.records[i];
    const std::size_t key_count = record.key_hashes.size();
    const bool last = i + 1 == append.records.size();

    store_big_endian<std::uint8_t>(out + version_at, version);
    store_big_endian<std::uint8_t>(out + flags_at, last ? ends_append_flag : std::uint8_t{0});
    store_big_endian<std::uint16_t>(out + key_count_at, static_cast<std::uint16_t>(key_count));
    store_big_endian<Epoch>(out + epoch_at, append.epoch);
    store_big_endian<Position>(out + position_at, placements[i].position);
    store_big_endian<TimeMs>(out + time_at, append.time);
    store_big_endian<QueueKey>(out + queue_at, record.queue);
    store_big_endian<QueueOffset>(out + offset_at, placements[i].offset);
    store_big_endian<std::int32_t>(out + tag_hash_at, record.tag_hash);
    for (std::size_t key = 0; key < key_count; ++key) {
      store_big_endian<std::uint64_t>(out + key_at(key), record.key_hashes[key]);
    }
    char* end = out + key_at(key_count);
    for (const std::string_view part : record.payload) end += part.copy(end, part.size());

    store_big_endian<std::uint32_t>(out + size_at, static_cast<std::uint32_t>(end - out));
    store_big_endian<std::uint32_t>(out + checksum_at,
                                    checksum_of(record, {out + version_at, end}));
    out = end;
  }
}

void Frame::encode_dropped(const Record& place, std::span<char> bytes) {
  const RecordDraft empty{.queue = place.queue};
  const Placement placement{place.position, place.offset};
  char* const out = bytes.data();
  encode({.epoch = place.epoch, .time = place.time, .records = {&empty, 1}}, {&placement, 1}, out);
  store_big_endian<std::uint8_t>(out + flags_at, std::uint8_t{ends_append_flag | dropped_flag});
  store_big_endian<std::uint32_t>(out + size_at, static_cast<std::uint32_t>(bytes.size()));
  store_big_endian<std::uint32_t>(out + checksum_at,
                                  checksum({out + version_at, out + bytes.size()}));
}

Scan scan_append(std::string_view bytes, Position position) {
  std::size_t size = 0;
  while (const auto frame = Frame::verify(bytes.substr(size), position + size)) {
    size += frame->size();
    if (frame->ends_append()) return {.size = size};
  }
  return {.fault = position + size};
}

}  // namespace keel::storage
