#include "commitlog/store_folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <string_view>

namespace keel::storage {
namespace {

constexpr std::string_view format_name = "keel commitlog ";
/// It stands in the place of the format, so that older releases refuse the store too.
constexpr std::string_view unfinished_restore = "unfinished restore\n";

/// Zero if the text starts with no number.
std::uint64_t leading_number(std::string_view text) {
  std::uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

Result<File> lock_folder(const std::string& folder) {
  Result<File> file = File::open(folder + "/lock", File::Mode::write_or_create);
  if (!file) return file;
  const Result<bool> locked = file->try_lock();
  if (!locked) return locked.error();
  if (!*locked) {
    return Error{Cause::unavailable,
                 fmt::format("the store in {} is in use by another broker. Stop that one first. "
                             "A second broker needs its own storage.commitlog.path.",
                             folder)};
  }
  return file;
}

Result<std::string> read_format_file(const std::string& folder) {
  const Result<File> file = File::open(folder + "/format", File::Mode::read);
  return file ? file->read_start() : file.error();
}

Status write_format_file(const std::string& folder, std::string_view text) {
  const Status written = replace_file(folder + "/format", text);
  return written ? sync_folder(folder) : written;
}

Status write_format(const std::string& folder, std::uint64_t version) {
  return write_format_file(folder, fmt::format("{}{}\n", format_name, version));
}

Status write_or_upgrade_format(const std::string& folder, const Host& host) {
  if (!file_exists(folder + "/format")) return write_format(folder, format_version);
  const Result<std::uint64_t> version = read_format(folder);
  if (!version) return version.error();
  if (*version == format_version) return {};
  // Each format reads all the older ones, so this is the whole upgrade. It comes before any record
  // that an older release could misread.
  host.info(fmt::format(
      "upgrading the store in {} from format {} to {}. Older releases of Keel will refuse it.",
      folder, *version, format_version));
  return write_format(folder, format_version);
}

Status check_holds_no_records(const std::string& folder) {
  if (const auto text = read_format_file(folder); text && *text == unfinished_restore) return {};
  const NumberedFiles segments = segments_in(folder);
  const auto starts = segments.list();
  if (!starts) return starts.error();
  for (const Position start : *starts) {
    const Result<SharedBytes> bytes = map_file(segments.path(start));
    if (!bytes) return bytes.error();
    if (bytes->size == 0) continue;
    return Error{Cause::forbidden,
                 fmt::format("the store in {} holds data, which a restore never overwrites. Move "
                             "that folder away, or set storage.commitlog.path to another.",
                             folder)};
  }
  return {};
}

}  // namespace

Result<std::uint64_t> read_format(const std::string& store) {
  // To a user who may not read the folder, its files would seem to be missing.
  if (const auto names = list_folder(store); !names && file_exists(store)) {
    return with_fix(names.error(), "Run this as the user that runs the broker.");
  }
  if (!file_exists(store + "/format")) {
    return Error{Cause::not_found,
                 fmt::format("there is no store in {}. Give the broker's configuration, and run "
                             "this in the broker's working directory.",
                             store)};
  }
  const Result<std::string> text = read_format_file(store);
  if (!text) return text.error();
  if (*text == unfinished_restore) {
    return Error{Cause::forbidden,
                 fmt::format("the store in {} holds a restore that has not finished. Run `keel "
                             "store restore` again, or delete that folder to start with no data.",
                             store)};
  }
  const std::uint64_t version =
      text->starts_with(format_name) ? leading_number(text->substr(format_name.size())) : 0;
  if (version == 0) {
    return Error{Cause::damaged,
                 fmt::format("{}/format is damaged, or is not Keel's: it should read \"{}{}\". "
                             "Restore it, or set storage.commitlog.path to another folder.",
                             store, format_name, format_version)};
  }
  if (version > format_version) {
    return Error{Cause::unsupported,
                 fmt::format("the store in {} has format {}, but this Keel reads formats up to {}. "
                             "Upgrade Keel, or set storage.commitlog.path to another folder.",
                             store, version, format_version)};
  }
  return version;
}

Result<std::string> read_note(const std::string& store) {
  if (!file_exists(store + "/note")) return std::string();
  const Result<SharedBytes> bytes = map_file(store + "/note");
  if (!bytes) return bytes.error();
  return std::string(bytes->view());
}

std::string NumberedFiles::path(Position position) const {
  return fmt::format("{}/{:020}{}", folder_, position, suffix_);
}

Result<std::vector<Position>> NumberedFiles::list() const {
  if (!file_exists(folder_)) return std::vector<Position>{};
  const auto names = list_folder(folder_);
  if (!names) return names.error();
  std::vector<Position> positions;
  for (const std::string& name : *names) {
    const Position position = leading_number(name);
    if (path(position) == folder_ + '/' + name) positions.push_back(position);
  }
  std::ranges::sort(positions);
  return positions;
}

Status NumberedFiles::remove_from(Position first) const {
  Result<std::vector<Position>> positions = list();
  if (!positions) return positions.error();
  // A broker that was killed may have deleted some already, and not yet durably.
  Status status = sync_folder(folder_);
  for (; status && !positions->empty() && positions->back() >= first; positions->pop_back()) {
    status = remove_file(path(positions->back()));
    if (status) status = sync_folder(folder_);
  }
  return status;
}

Status NumberedFiles::remove_drafts() const {
  const auto names = list_folder(folder_);
  if (!names) return names.error();
  for (const std::string& name : *names) {
    if (!name.ends_with(suffix_ + ".tmp")) continue;
    if (Status removed = remove_file(folder_ + '/' + name); !removed) return removed;
  }
  return {};
}

StoreFolder::StoreFolder(const std::string& path, File lock)
    : path_(path), lock_(std::move(lock)), segments_(segments_in(path)), runs_(runs_in(path)) {}

Result<StoreFolder> StoreFolder::open(const std::string& path, Host host) {
  if (const Status created = create_folder(path); !created) return created.error();
  Result<File> lock = lock_folder(path);
  if (!lock) return lock.error();

  StoreFolder folder(path, std::move(*lock));
  Status status = write_or_upgrade_format(path, host);
  if (status) status = create_folder(folder.segments_.folder());
  if (status) status = create_folder(folder.runs_.folder());
  if (status) status = folder.runs_.remove_drafts();
  if (!status) return status.error();
  return folder;
}

Result<StoreFolder> StoreFolder::open_existing(const std::string& path) {
  if (const auto format = read_format(path); !format) return format.error();
  Result<File> lock = lock_folder(path);
  if (!lock) return lock.error();
  return StoreFolder(path, std::move(*lock));
}

Result<StoreFolder> StoreFolder::begin_restore(const std::string& path) {
  if (const Status created = create_folder(path); !created) return created.error();
  Result<File> lock = lock_folder(path);
  if (!lock) return lock.error();

  StoreFolder folder(path, std::move(*lock));
  Status status = check_holds_no_records(path);
  if (status) status = write_format_file(path, unfinished_restore);
  if (status) status = create_folder(folder.segments_.folder());
  if (status) status = create_folder(folder.runs_.folder());
  if (status) status = folder.discard_restored();
  if (!status) return status.error();
  return folder;
}

Status StoreFolder::finish_restore(std::uint64_t format) const {
  return write_format(path_, format);
}

Status StoreFolder::mark_restored(Position end) const {
  const Status written = replace_file(path_ + "/restored", fmt::format("{}\n", end));
  return written ? sync_folder(path_) : written;
}

// The file stays, since a power cut or a truncation may take the later appends away again.
Result<bool> StoreFolder::was_restored_to(Position end) const {
  if (!file_exists(path_ + "/restored")) return false;
  const Result<File> file = File::open(path_ + "/restored", File::Mode::read);
  const Result<std::string> text = file ? file->read_start() : file.error();
  if (!text) return text.error();
  return end != 0 && leading_number(*text) == end;
}

Status StoreFolder::discard_restored() const {
  Status status = runs_.remove_from(0);
  if (status) status = segments_.remove_from(0);
  if (status) status = remove_file(marker_path());
  if (status) status = remove_file(path_ + "/note");
  return status;
}

Result<std::vector<Segment>> StoreFolder::map_segments() const {
  const auto starts = segments_.list();
  if (!starts) return starts.error();
  std::vector<Segment> segments;
  for (const Position start : *starts) {
    const std::string path = segments_.path(start);
    Result<SharedBytes> bytes = map_file(path);
    if (!bytes) return bytes.error();
    segments.push_back({.start = start, .bytes = std::move(*bytes), .name = path});
  }
  return segments;
}

Status StoreFolder::keep_dropped(Position position, std::string_view bytes) const {
  const NumberedFiles dropped{path_ + "/dropped", ".bin"};
  if (bytes.empty() || file_exists(dropped.path(position))) return {};
  Status status = create_folder(dropped.folder());
  if (status) status = replace_file(dropped.path(position), bytes);
  return status ? sync_folder(dropped.folder()) : status;
}

Status StoreFolder::write_note(std::string_view note) const {
  const Status written = replace_file(path_ + "/note", note);
  return written ? sync_folder(path_) : written;
}

Result<RunPtr> StoreFolder::store_run(const Run& run) const {
  const std::string path = runs_.path(run.extent().end);
  Status status = replace_file(path, run.serialize().view());
  if (status) status = sync_folder(runs_.folder());
  if (!status) return status.error();

  Result<SharedBytes> bytes = map_file(path);
  if (!bytes) return bytes.error();
  // Checked now, while it is in memory, so that no reader has to wait for that.
  if (RunPtr stored = Run::open(std::move(*bytes)); stored && stored->intact()) return stored;
  return Error{Cause::damaged,
               fmt::format("{} is damaged, though it was just written. Check the disk.", path)};
}

Status StoreFolder::cut_log(Position last_segment, Position end) const {
  // Runs go first: each tells a recovery that the log was synced up to its end.
  Status status = runs_.remove_from(end + 1);
  if (status) status = segments_.remove_from(last_segment + 1);
  if (!status) return status;

  const Result<File> file = File::open(segments_.path(last_segment), File::Mode::write_or_create);
  if (!file) return file.error();
  status = file->truncate(end - last_segment);
  return status ? file->sync() : status;
}

Status StoreFolder::restart_log(Position start) const {
  const auto starts = segments_.list();
  if (!starts) return starts.error();
  const Position oldest = starts->empty() ? start : starts->front();

  // One segment stays and is renamed, because a store with none would open as a new one.
  Status status = cut_log(oldest, oldest);
  if (status) status = runs_.remove_from(0);
  if (status) status = rename_file(segments_.path(oldest), segments_.path(start));
  if (status) status = sync_folder(segments_.folder());
  if (!status) return status;

  // An empty run tells a recovery that no queue had records before `start`.
  const Result<RunPtr> stored = store_run(*Run::build({.start = start, .end = start}, {}, {}));
  return stored ? Status() : stored.error();
}

}  // namespace keel::storage
