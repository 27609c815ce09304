// The file holds a CRC-32 of the rest (u32), the synced position (u64), the clean-stop flag (u8),
// the store's identity, the log's start, the place of the last loss (u64 each), and the kernel's
// boot id with its size (u8). It fits one sector, so it is rewritten in place.

#include "commitlog/sync_marker.hpp"

#include <cstdint>
#include <keel/bytes.hpp>
#include <string_view>

#include "common/frame.hpp"

namespace keel::storage {
namespace {

constexpr std::size_t boot_id_bytes = 36;

/// Empty where the kernel does not tell.
std::string read_boot_id() {
  const Result<File> file = File::open("/proc/sys/kernel/random/boot_id", File::Mode::read);
  if (!file) return {};
  const Result<std::string> text = file->read_start();
  return text ? text->substr(0, boot_id_bytes) : std::string();
}

std::string encode(const SyncMarker::LastStop& mark, std::string_view boot_id) {
  std::string body;
  append_big_endian<Position>(body, mark.synced);
  append_big_endian<std::uint8_t>(body, mark.clean ? 1 : 0);
  append_big_endian<std::uint64_t>(body, mark.identity);
  append_big_endian<Position>(body, mark.start);
  append_big_endian<Position>(body, mark.loss_found_at);
  append_sized<std::uint8_t>(body, boot_id);
  std::string bytes;
  append_big_endian<std::uint32_t>(bytes, checksum(body));
  return bytes + body;
}

SyncMarker::LastStop decode(std::string_view bytes, std::string_view this_boot_id) {
  ByteReader reader(bytes);
  reader.number<std::uint32_t>();
  SyncMarker::LastStop mark{.is_sound = true};
  mark.synced = reader.number<Position>();
  mark.clean = reader.number<std::uint8_t>() != 0;
  mark.identity = reader.number<std::uint64_t>();
  mark.start = reader.number<Position>();
  mark.loss_found_at = reader.number<Position>();
  const std::string_view boot_id = reader.sized<std::uint8_t>();
  mark.same_boot = !boot_id.empty() && boot_id == this_boot_id;
  // Encoding it again checks the checksum.
  return bytes.starts_with(encode(mark, boot_id)) ? mark : SyncMarker::LastStop{};
}

}  // namespace

Result<SyncMarker> SyncMarker::open(const std::string& path) {
  Result<File> file = File::open(path, File::Mode::write_or_create);
  if (!file) return file.error();
  const Result<std::string> bytes = file->read_start();
  if (!bytes) return bytes.error();

  SyncMarker marker(std::move(*file), read_boot_id());
  marker.last_stop_ = decode(*bytes, marker.boot_id_);
  marker.next_ = marker.last_stop_;
  return marker;
}

Result<SyncMarker::LastStop> SyncMarker::read(const std::string& path) {
  if (!file_exists(path)) return LastStop{};
  const Result<SharedBytes> bytes = map_file(path);
  if (!bytes) return bytes.error();
  return decode(bytes->view(), read_boot_id());
}

Status SyncMarker::mark_open(Position synced) const {
  const Status written = write(synced, false, boot_id_);
  return written ? file_.sync() : written;
}

Status SyncMarker::mark_closed(Position synced) const {
  const Status written = write(synced, true, boot_id_);
  return written ? file_.sync() : written;
}

Status SyncMarker::mark_unsure(Position synced) const {
  const Status written = write(synced, false, {});
  return written ? file_.sync() : written;
}

Status SyncMarker::write(Position synced, bool clean, std::string_view boot_id) const {
  LastStop mark = next_;
  mark.synced = synced;
  mark.clean = clean;
  return file_.write_at(0, encode(mark, boot_id));
}

}  // namespace keel::storage
