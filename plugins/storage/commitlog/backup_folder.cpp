// The manifest is a line of text that names its format, the members of BackupManifest in order, and
// a CRC-32 of all that. Numbers are big-endian.

#include "commitlog/backup_folder.hpp"

#include <fmt/core.h>

#include <keel/bytes.hpp>
#include <set>
#include <string_view>

#include "commitlog/store_folder.hpp"
#include "common/frame.hpp"

namespace keel::storage {
namespace {

constexpr std::string_view manifest_title = "keel backup 1\n";
const std::string manifest_name = "keel-backup";
const std::string backup_lock_name = "keel-backup.lock";

bool is_part_name(std::string_view name) {
  const std::size_t suffix = name.find_first_not_of("0123456789-");
  return name.find('-') == 20 && suffix != std::string_view::npos && name.substr(suffix) == ".part";
}

std::string encode_manifest(const BackupManifest& manifest) {
  std::string out{manifest_title};
  append_big_endian<std::uint64_t>(out, manifest.last_run);
  append_big_endian<std::uint64_t>(out, manifest.store_format);
  append_big_endian<std::uint64_t>(out, manifest.store_identity);
  append_sized<std::uint32_t>(out, manifest.broker_name);
  append_sized<std::uint32_t>(out, manifest.note);
  append_big_endian<std::uint64_t>(out, manifest.parts.size());
  for (const BackupPart& part : manifest.parts) {
    append_big_endian<Position>(out, part.start);
    append_big_endian<Position>(out, part.end);
    append_big_endian<std::uint64_t>(out, part.run);
    append_big_endian<std::uint8_t>(out, part.starts_segment ? 1 : 0);
    append_sized<std::uint8_t>(out, part.last_header);
  }
  append_big_endian<std::uint32_t>(out, checksum(out));
  return out;
}

std::optional<BackupManifest> decode_manifest(std::string_view bytes) {
  if (!bytes.starts_with(manifest_title)) return std::nullopt;
  ByteReader in{bytes.substr(manifest_title.size())};
  BackupManifest manifest;
  manifest.last_run = in.number<std::uint64_t>();
  manifest.store_format = in.number<std::uint64_t>();
  manifest.store_identity = in.number<std::uint64_t>();
  manifest.broker_name = in.sized<std::uint32_t>();
  manifest.note = in.sized<std::uint32_t>();
  for (auto left = in.number<std::uint64_t>(); left > 0 && in.ok(); --left) {
    BackupPart part{.start = in.number<Position>(),
                    .end = in.number<Position>(),
                    .run = in.number<std::uint64_t>(),
                    .starts_segment = in.number<std::uint8_t>() != 0,
                    .last_header = std::string{in.sized<std::uint8_t>()}};
    const bool follows = manifest.parts.empty() || manifest.parts.back().end == part.start;
    if (!follows || part.last_header.size() != Frame::header_bytes) return std::nullopt;
    manifest.parts.push_back(std::move(part));
  }
  // Encoding it again checks the checksum.
  if (manifest.parts.empty() || encode_manifest(manifest) != bytes) return std::nullopt;
  return manifest;
}

Status check_has_no_other_files(const std::string& path) {
  const auto names = list_folder(path);
  if (!names) return backup_file_error(names.error());
  const std::set<std::string> expected{".",
                                       "..",
                                       "lost+found",
                                       "keel-archive",
                                       backup_lock_name,
                                       manifest_name,
                                       manifest_name + ".tmp"};
  for (const std::string& name : *names) {
    if (expected.contains(name) || is_part_name(name)) continue;
    return Error{Cause::invalid_argument,
                 fmt::format("{} holds no backup, but other files, such as \"{}\". Back up to a "
                             "new or empty folder.",
                             path, name)};
  }
  return {};
}

}  // namespace

Error backup_file_error(const Error& error) {
  return with_fix(error, error.cause == Cause::no_space
                             ? "Free some space on that disk, or back up to another."
                             : "Check the backup's path, its permissions and its disk.");
}

Result<BackupFolder> BackupFolder::open_to_write(const std::string& path) {
  if (const Status created = create_folder(path); !created) {
    return backup_file_error(created.error());
  }
  const std::string manifest_path = path + '/' + manifest_name;
  BackupFolder folder{path};
  Status status = file_exists(manifest_path) ? Status{} : check_has_no_other_files(path);
  if (status) status = folder.lock(File::Lock::exclusive);
  if (status && file_exists(manifest_path)) status = folder.read_manifest();
  if (status) status = folder.remove_unlisted();
  if (!status) return status.error();
  return folder;
}

Result<BackupFolder> BackupFolder::open_to_read(const std::string& path) {
  if (const auto names = list_folder(path); !names) return backup_file_error(names.error());
  if (!file_exists(path + '/' + manifest_name)) {
    return Error{Cause::not_found,
                 fmt::format("there is no finished backup in {}: it lacks the file \"{}\". Name a "
                             "folder that `keel store backup` has written.",
                             path, manifest_name)};
  }
  BackupFolder folder{path};
  // A copy of a backup may lack the lock's file, and be on a disk that cannot be written.
  Status status =
      file_exists(path + '/' + backup_lock_name) ? folder.lock(File::Lock::shared) : Status{};
  if (status) status = folder.read_manifest();
  if (!status) return status.error();
  return folder;
}

Status BackupFolder::lock(File::Lock kind) {
  Result<File> file =
      File::open(path_ + '/' + backup_lock_name,
                 kind == File::Lock::shared ? File::Mode::read : File::Mode::write_or_create);
  const Result<bool> locked = file ? file->try_lock(kind) : file.error();
  if (!locked) return backup_file_error(locked.error());
  if (!*locked) {
    return Error{
        Cause::unavailable,
        fmt::format("another backup or restore is using {}. Try again when it has ended.", path_)};
  }
  lock_ = std::move(*file);
  return {};
}

Status BackupFolder::read_manifest() {
  const std::string path = path_ + '/' + manifest_name;
  const Result<SharedBytes> bytes = map_file(path);
  if (!bytes) return backup_file_error(bytes.error());
  std::optional<BackupManifest> manifest = decode_manifest(bytes->view());
  if (!manifest) {
    return Error{Cause::damaged,
                 fmt::format("{} is damaged, or was not written by this release of Keel or an "
                             "older one. Use another folder.",
                             path)};
  }
  if (manifest->store_format > format_version) {
    return Error{Cause::unsupported,
                 fmt::format("the backup in {} has format {}, but this Keel reads formats up to "
                             "{}. Upgrade Keel.",
                             path_, manifest->store_format, format_version)};
  }
  manifest_ = std::move(*manifest);
  return {};
}

std::string BackupFolder::path_of(const BackupPart& part) const {
  return fmt::format("{}/{:020}-{}.part", path_, part.start, part.run);
}

Status BackupFolder::commit(BackupManifest manifest) {
  // The names of the parts must be durable before the manifest that lists them.
  Status status = sync_folder(path_);
  if (status) status = replace_file(path_ + '/' + manifest_name, encode_manifest(manifest));
  if (status) {
    manifest_ = std::move(manifest);
    status = sync_folder(path_);
  }
  return status ? status : backup_file_error(status.error());
}

Status BackupFolder::remove_unlisted() const {
  std::set<std::string> listed;
  for (const BackupPart& part : manifest_.parts) listed.insert(path_of(part));
  const auto names = list_folder(path_);
  if (!names) return backup_file_error(names.error());
  // A run that was killed may have replaced the manifest, and not yet durably.
  Status status = sync_folder(path_);
  for (const std::string& name : *names) {
    const std::string path = path_ + '/' + name;
    if (status && is_part_name(name) && !listed.contains(path)) status = remove_file(path);
  }
  return status ? status : backup_file_error(status.error());
}

}  // namespace keel::storage
