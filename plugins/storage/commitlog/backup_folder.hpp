// A backup is a folder of parts of the log, and a manifest that lists them. A listed part never
// changes, and the manifest is replaced in one step, so a crash leaves the old backup or the new.
#pragma once

#include <cstdint>
#include <keel/host.hpp>
#include <keel/result.hpp>
#include <keel/types.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "commitlog/files.hpp"

namespace keel::storage {

/// One file of a backup: the whole appends that one run has copied from one segment.
struct BackupPart {
  Position start = 0;
  Position end = 0;
  /// The number of that run, which keeps the file apart from an older one that starts there too.
  std::uint64_t run = 0;
  bool starts_segment = false;
  /// The header of its last frame.
  std::string last_header = {};
};

struct BackupManifest {
  std::uint64_t last_run = 0;
  std::uint64_t store_format = 0;
  std::uint64_t store_identity = 0;
  std::string broker_name;
  std::string note;
  /// Oldest first, with no gap. Empty before the first backup.
  std::vector<BackupPart> parts;
};

/// Holds the backup's lock for as long as it lives.
class BackupFolder {
 public:
  /// Creates what is missing. Refuses a folder that is in use, or has other files and no backup.
  static Result<BackupFolder> open_to_write(const std::string& path);
  /// Writes nothing. Refuses a folder that is being written, or holds no backup.
  static Result<BackupFolder> open_to_read(const std::string& path);

  const std::string& path() const { return path_; }
  const BackupManifest& manifest() const { return manifest_; }
  std::string path_of(const BackupPart& part) const;

  /// Makes this the backup, durably. Its parts must have been synced.
  Status commit(BackupManifest manifest);
  /// Deletes the parts that the manifest does not list, and no other file.
  Status remove_unlisted() const;

 private:
  explicit BackupFolder(std::string path) : path_(std::move(path)) {}
  Status lock(File::Lock kind);
  Status read_manifest();

  std::string path_;
  std::optional<File> lock_;
  BackupManifest manifest_;
};

/// The name of the broker group for which a backup or a restore runs.
inline std::string broker_name_of(Host host) {
  return std::string{host.find_text("broker.name").value_or("")};
}

/// Gives an error of files.hpp the fix that suits a backup's folder.
Error backup_file_error(const Error& error);

}  // namespace keel::storage
