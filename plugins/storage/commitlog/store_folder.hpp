// The folder of a store, and the names of the files in it.
#pragma once

#include <cstdint>
#include <keel/host.hpp>
#include <keel/result.hpp>
#include <keel/types.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "commitlog/files.hpp"
#include "common/layout.hpp"
#include "common/run.hpp"

namespace keel::storage {

/// The format that this release writes.
inline constexpr std::uint64_t format_version = 2;

/// A folder of files that are each named by a position.
class NumberedFiles {
 public:
  NumberedFiles(std::string folder, std::string suffix)
      : folder_(std::move(folder)), suffix_(std::move(suffix)) {}

  const std::string& folder() const { return folder_; }
  std::string path(Position position) const;
  /// Sorted. Files with other names are left out.
  Result<std::vector<Position>> list() const;
  /// Newest first and durably, so that a power cut leaves no gap.
  Status remove_from(Position first) const;
  /// Deletes what a crash in `replace_file` left behind.
  Status remove_drafts() const;

 private:
  std::string folder_;
  std::string suffix_;
};

/// These take the path of a store, and need no lock.
inline std::string marker_path_in(const std::string& store) { return store + "/synced"; }
inline NumberedFiles segments_in(const std::string& store) { return {store + "/log", ".log"}; }
inline NumberedFiles runs_in(const std::string& store) { return {store + "/index", ".run"}; }
/// Refuses a folder that holds no store, a newer format, or a restore that did not finish.
Result<std::uint64_t> read_format(const std::string& store);
Result<std::string> read_note(const std::string& store);

/// Holds the store's lock for as long as it lives. Any thread may use it.
class StoreFolder {
 public:
  /// Creates what is missing. Upgrades an older format. Refuses a store that is in use or is newer.
  static Result<StoreFolder> open(const std::string& path, Host host);
  /// Likewise, but it refuses a folder that holds no store, and leaves the files as they are.
  static Result<StoreFolder> open_existing(const std::string& path);

  /// Refuses a store that is in use or holds records. No broker opens it until `finish_restore`.
  static Result<StoreFolder> begin_restore(const std::string& path);
  Status finish_restore(std::uint64_t format) const;
  /// Records where a restored log ends. The next call says whether the log still ends there.
  Status mark_restored(Position end) const;
  Result<bool> was_restored_to(Position end) const;
  /// Deletes the log, its index, the marker and the note.
  Status discard_restored() const;

  std::string marker_path() const { return marker_path_in(path_); }
  std::string spare_path() const { return path_ + "/spare"; }
  /// Each is named by its start.
  const NumberedFiles& segments() const { return segments_; }
  /// Each is named by its end.
  const NumberedFiles& runs() const { return runs_; }

  /// Oldest first.
  Result<std::vector<Segment>> map_segments() const;

  /// Writes the run durably, and returns an equal run that reads from the file. The log must be
  /// synced up to the run's end.
  Result<RunPtr> store_run(const Run& run) const;

  /// Both are durable, and each of their steps leaves files that recover to an unbroken part of
  /// the log. The marker must first be lowered, to `end` and to zero.
  Status cut_log(Position last_segment, Position end) const;
  Status restart_log(Position start) const;

  /// Saves what a repair is about to overwrite, unless an earlier one did.
  Status keep_dropped(Position position, std::string_view bytes) const;

  Status write_note(std::string_view note) const;

 private:
  StoreFolder(const std::string& path, File lock);

  std::string path_;
  File lock_;
  NumberedFiles segments_;
  NumberedFiles runs_;
};

}  // namespace keel::storage
