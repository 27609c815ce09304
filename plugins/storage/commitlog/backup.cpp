#include "commitlog/backup.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <thread>
#include <utility>

#include "commitlog/append_reader.hpp"
#include "commitlog/backup_folder.hpp"
#include "commitlog/pinned_log.hpp"
#include "commitlog/read_only_log.hpp"
#include "commitlog/settings.hpp"
#include "commitlog/store_folder.hpp"
#include "common/frame.hpp"

namespace keel::storage {
namespace {

constexpr int max_backup_attempts = 100;
constexpr std::chrono::milliseconds pause_between_attempts{20};
/// A log that is cut under the reader looks damaged too, but not in one place again and again.
constexpr int findings_that_prove_damage = 3;

/// Whoever empties the store, as the manual sometimes asks, would delete such a backup with it.
Status check_is_outside(const std::string& folder, const std::string& store) {
  const auto resolve = [](const std::string& path) {
    std::error_code ignored;
    const auto absolute = std::filesystem::absolute(path, ignored);
    return (std::filesystem::weakly_canonical(absolute, ignored) / "").string();
  };
  if (!resolve(folder).starts_with(resolve(store))) return {};
  return Error{
      Cause::invalid_argument,
      fmt::format("{} is inside the store. Back up to a folder outside {}.", folder, store)};
}

/// One run of a backup.
class BackupRun {
 public:
  BackupRun(std::string store, std::string broker_name, BackupFolder& folder, NoteCheck check_note,
            BackupCompanion* companion)
      : store_(std::move(store)),
        folder_(folder),
        check_note_(check_note),
        companion_(companion),
        next_(folder.manifest()) {
    ++next_.last_run;
    next_.broker_name = std::move(broker_name);
  }

  Result<BackupReport> run() && {
    Status status = copy_with_retries();
    if (status) status = folder_.commit(next_);
    // After a failure, this gives back the space that the run has taken.
    const Status tidied = folder_.remove_unlisted();
    if (status && companion_ != nullptr) status = companion_->tidy();
    if (!status) return status.error();
    if (!tidied) return tidied.error();

    BackupReport report{.start = next_.parts.front().start, .end = next_.parts.back().end};
    for (const BackupPart& part : next_.parts) {
      if (part.run == next_.last_run) report.copied_bytes += part.end - part.start;
    }
    return report;
  }

 private:
  /// An attempt keeps those parts of the one before it that the log still has.
  Status copy_with_retries() {
    std::string last_finding;
    int findings = 0;
    for (int attempt = 1;; ++attempt) {
      Status copied = copy_log();
      if (copied || attempt == max_backup_attempts) return copied;
      const auto& [cause, message] = copied.error();
      if (cause != Cause::unavailable && cause != Cause::damaged) return copied;
      findings = std::exchange(last_finding, message) == message ? findings + 1 : 1;
      if (cause == Cause::damaged && findings == findings_that_prove_damage) return copied;
      std::this_thread::sleep_for(pause_between_attempts);
    }
  }

  Status copy_log() {
    const Result<std::string> note = read_note(store_);
    if (!note) return note.error();
    if (Status whole = check_note_(*note); !whole) return whole;
    Result<PinnedLog> log = PinnedLog::open(store_);
    if (!log) return log.error();
    // They are taken now, because retention may delete the oldest during the copy.
    const auto runs = companion_ == nullptr ? std::vector<RunPtr>{} : map_runs_of(store_);

    Status status = check_is_same_log(*log);
    if (status) status = keep_shared_parts(*log);
    if (status) status = check_has_room(*log);
    if (status) status = copy_rest(*log);
    if (!status) return status;

    // A broker changes these two before it writes the records that need the change.
    const Result<std::uint64_t> format = read_format(store_);
    if (!format) return format.error();
    const Result<std::string> later_note = read_note(store_);
    if (!later_note) return later_note.error();
    if (*later_note != *note) return store_has_changed();
    next_.store_format = *format;
    next_.store_identity = log->identity();
    next_.note = *note;
    return companion_ == nullptr ? Status{} : show_to_companion(runs);
  }

  Status show_to_companion(const std::vector<RunPtr>& runs) const {
    std::vector<Segment> segments;
    for (const BackupPart& part : next_.parts) {
      Result<SharedBytes> bytes = map_file(folder_.path_of(part));
      if (!bytes) return backup_file_error(bytes.error());
      segments.push_back({part.start, std::move(*bytes), folder_.path_of(part)});
    }
    std::unique_ptr<Storage> log = open_read_only(std::move(segments), runs, next_.note);
    if (const Position end = log->bounds().end; end != next_.parts.back().end) {
      return Error{
          Cause::damaged,
          fmt::format("the backup in {} is damaged at position {}. Back up to a new folder.",
                      folder_.path(), end)};
    }
    return companion_->complete(std::move(log));
  }

  /// A store with its old identity lacks only records that retention or a leader has taken. Any
  /// other must hold the backup's last record, as another replica does, so that nothing is lost.
  Status check_is_same_log(const PinnedLog& log) const {
    const BackupManifest& last = folder_.manifest();
    if (last.parts.empty()) return {};
    if (last.store_identity == log.identity() && !log.may_have_lost_tail()) return {};
    const Result<bool> continues = log.holds(last.parts.back().last_header);
    if (!continues) return continues.error();
    if (*continues) return {};
    return Error{
        Cause::forbidden,
        fmt::format("{} holds the backup of another store, or of this one before a restore "
                    "or a power cut: the store in {} lacks that backup's last record. "
                    "Back up to a new folder.",
                    folder_.path(), store_)};
  }

  Status keep_shared_parts(const PinnedLog& log) {
    std::vector<BackupPart>& parts = next_.parts;
    std::erase_if(parts, [&](const BackupPart& part) { return part.end <= log.start(); });
    if (!parts.empty() && parts.front().start > log.start()) parts.clear();

    const auto is_cut_or_missing = [&](const BackupPart& part) {
      std::error_code ignored;
      return std::filesystem::file_size(folder_.path_of(part), ignored) != part.end - part.start;
    };
    parts.erase(std::ranges::find_if(parts, is_cut_or_missing), parts.end());

    for (; !parts.empty(); parts.pop_back()) {
      const Result<bool> is_shared = log.holds(parts.back().last_header);
      if (!is_shared) return is_shared.error();
      if (*is_shared) break;
    }
    return {};
  }

  Position copied_end(const PinnedLog& log) const {
    return next_.parts.empty() ? log.start() : next_.parts.back().end;
  }

  /// The folder may share a disk with a broker, which a hopeless copy must not fill.
  Status check_has_room(const PinnedLog& log) const {
    const std::uint64_t needed = std::max(log.sure_end(), copied_end(log)) - copied_end(log);
    const Result<std::uint64_t> free = free_bytes(folder_.path());
    if (!free) return backup_file_error(free.error());
    if (needed <= *free) return {};
    return Error{Cause::no_space,
                 fmt::format("the backup needs {} more bytes, but the disk of {} has {} free. Free "
                             "some space on that disk, or back up to another.",
                             needed, folder_.path(), *free)};
  }

  Status copy_rest(PinnedLog& log) {
    for (bool has_next_segment = true; has_next_segment;) {
      if (!next_.parts.empty()) log.release_before(copied_end(log) - 1);
      const PinnedLog::OpenSegment& segment = log.segment_at(copied_end(log));
      if (Status copied = copy_part(log, segment); !copied) return copied;
      has_next_segment = log.segment_at(copied_end(log)).start != segment.start;
    }
    if (const Position end = copied_end(log); end < log.sure_end()) {
      const Position start = log.segment_at(end).start;
      return Segment{.start = start, .name = segments_in(store_).path(start)}.damage_at(
          end, "the append there is cut or fails its checksum, so no backup was made");
    }
    if (!next_.parts.empty()) return {};
    return Error{Cause::not_found,
                 fmt::format("the store in {} holds no records yet. Back it up once its broker "
                             "has started and caught up.",
                             store_)};
  }

  Status copy_part(const PinnedLog& log, const PinnedLog::OpenSegment& segment) {
    const Position start = copied_end(log);
    BackupPart part{.start = start,
                    .end = start,
                    .run = next_.last_run,
                    .starts_segment = start == segment.start,
                    .last_header = next_.parts.empty() ? "" : next_.parts.back().last_header};
    const Result<File> file = File::open(folder_.path_of(part), File::Mode::write_or_create);
    Status written = file ? file->truncate(0) : file.error();

    AppendReader reader{segment.file, segment.start, start, segment.limit};
    while (written) {
      const Result<std::string_view> batch = reader.next();
      if (!batch) return batch.error();
      if (batch->empty()) break;
      if (Status joined = check_joins(log, *batch, part.last_header); !joined) return joined;
      written = file->write_at(part.end - start, *batch);
      // One large sync at the end would hold up the syncs of a broker on the same disk.
      if (written) written = file->write_back(part.end - start, batch->size());
      part.end = reader.position();
    }
    if (written) written = file->sync();
    if (!written) return backup_file_error(written.error());
    if (part.end > start) next_.parts.push_back(std::move(part));
    return {};
  }

  /// A follower may cut its log and write other records there, so sound frames of two logs can be
  /// read one after the other. They would meet between two reads, or where an epoch begins. There
  /// the frame before must still be in the log. Moves `last_header` on to the batch's last frame.
  static Status check_joins(const PinnedLog& log, std::string_view batch,
                            std::string& last_header) {
    std::string_view before = last_header;
    for (std::size_t at = 0; at < batch.size();) {
      const Frame frame(batch.data() + at);
      if (!before.empty() && (at == 0 || frame.epoch() != Frame(before.data()).epoch())) {
        const Result<bool> is_held = log.holds(before);
        if (!is_held) return is_held.error();
        // A segment that the cut has deleted is still read, and has the older records.
        const Frame last(before.data());
        const bool goes_back = frame.epoch() < last.epoch() || frame.time() < last.time();
        if (!*is_held || goes_back) return store_has_changed();
      }
      before = batch.substr(at, Frame::header_bytes);
      at += frame.size();
    }
    last_header = before;
    return {};
  }

  const std::string store_;
  BackupFolder& folder_;
  const NoteCheck check_note_;
  BackupCompanion* const companion_;
  BackupManifest next_;
};

}  // namespace

Result<BackupReport> back_up_store(Host host, const std::string& folder, NoteCheck check_note,
                                   BackupCompanion* companion) {
  const std::string store = Settings::read(host).path;
  if (const auto format = read_format(store); !format) return format.error();
  if (const Status outside = check_is_outside(folder, store); !outside) return outside.error();
  Result<BackupFolder> opened = BackupFolder::open_to_write(folder);
  if (!opened) return opened.error();
  const std::string broker_name = broker_name_of(host);
  if (const BackupManifest& last = opened->manifest();
      !last.parts.empty() && last.broker_name != broker_name) {
    return Error{
        Cause::forbidden,
        fmt::format("{} holds the backup of broker group \"{}\", but this configuration is "
                    "for \"{}\". Back up to a new folder. To replace that backup on "
                    "purpose, delete its folder first.",
                    folder, last.broker_name, broker_name)};
  }
  return BackupRun{store, broker_name, *opened, check_note, companion}.run();
}

}  // namespace keel::storage
