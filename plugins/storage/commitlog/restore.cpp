#include "commitlog/restore.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include "commitlog/append_reader.hpp"
#include "commitlog/backup_folder.hpp"
#include "commitlog/commitlog.hpp"
#include "commitlog/settings.hpp"
#include "commitlog/store_folder.hpp"
#include "commitlog/sync_marker.hpp"
#include "common/frame.hpp"

namespace keel::storage {
namespace {

class RestoreRun {
 public:
  RestoreRun(Host host, const BackupFolder& backup, std::shared_ptr<const StoreFolder> store)
      : host_(host), backup_(backup), parts_(backup.manifest().parts), store_(std::move(store)) {}

  Status run(RestoreEndChooser choose_end) && {
    Status status = copy_parts();
    if (status) status = store_->write_note(backup_.manifest().note);
    if (status) status = mark_end(parts_.back().end);
    if (status) status = cut_where_chosen(choose_end);
    if (status) return store_->finish_restore(backup_.manifest().store_format);
    // The folder stays marked, so that no broker starts there with an empty store by mistake.
    std::ignore = store_->discard_restored();
    return status;
  }

 private:
  /// Visits the part's appends in batches, each with its position. Fails unless they are all sound.
  Status read_part(const BackupPart& part,
                   FunctionRef<Status(Position, std::string_view)> visit) const {
    const Result<File> file = File::open(backup_.path_of(part), File::Mode::read);
    if (!file) return backup_file_error(file.error());
    AppendReader reader{*file, part.start, part.start, part.end};
    const Position last_frame = Frame(part.last_header.data()).position();
    while (reader.position() < part.end) {
      const Position at = reader.position();
      const Result<std::string_view> batch = reader.next();
      if (!batch) return backup_file_error(batch.error());
      // Sound frames may still be those of another backup's file with the same name.
      const bool is_foreign = reader.position() == part.end &&
                              (last_frame - at >= batch->size() ||
                               !batch->substr(last_frame - at).starts_with(part.last_header));
      if (batch->empty() || is_foreign) {
        return Error{Cause::damaged,
                     fmt::format("the backup is damaged at byte {} of {}: the append there is cut "
                                 "or fails its checksum. Restore another copy of the backup.",
                                 at - part.start, backup_.path_of(part))};
      }
      if (Status visited = visit(at, *batch); !visited) return visited;
    }
    return {};
  }

  Status copy_parts() {
    for (auto part = parts_.begin(); part != parts_.end(); ++part) {
      if (part->starts_segment || segments_.empty()) segments_.push_back(part->start);
      const Position segment = segments_.back();
      const Result<File> file =
          File::open(store_->segments().path(segment), File::Mode::write_or_create);
      if (!file) return file.error();
      Status status = read_part(*part, [&](Position at, std::string_view batch) {
        return file->write_at(at - segment, batch);
      });
      const bool ends_segment = std::next(part) == parts_.end() || std::next(part)->starts_segment;
      if (status && ends_segment) status = file->sync();
      if (!status) return status;
    }
    return sync_folder(store_->segments().folder());
  }

  /// The next opening acts as after a power cut: it reports a lost tail and takes a new identity.
  Status mark_end(Position end) const {
    Result<SyncMarker> marker = SyncMarker::open(store_->marker_path());
    if (!marker) return marker.error();
    marker->set_start(parts_.front().start);
    return marker->mark_unsure(end);
  }

  Status cut_where_chosen(RestoreEndChooser choose_end) const {
    // This also builds the index, which spares the broker's start that work.
    Result<std::unique_ptr<Storage>> restored = CommitLog::open_in(host_, store_);
    if (!restored) return restored.error();
    const Result<TimeMs> until = choose_end(std::move(*restored));
    if (!until) return until.error();
    const Result<Position> end = first_position_after(*until);
    if (!end) return end.error();

    Status marked = mark_end(*end);
    if (marked) marked = store_->mark_restored(*end);
    const Position last_segment = *std::prev(std::ranges::upper_bound(segments_, *end));
    return marked ? store_->cut_log(last_segment, *end) : marked;
  }

  /// The records of an append share one time, so this is the edge of an append.
  Result<Position> first_position_after(TimeMs time) const {
    const auto part = std::ranges::find_if(parts_, [&](const BackupPart& candidate) {
      return Frame(candidate.last_header.data()).time() > time;
    });
    if (part == parts_.end()) return parts_.back().end;

    Position end = part->end;
    const Status read = read_part(*part, [&](Position start, std::string_view batch) {
      for (std::size_t at = 0; at < batch.size(); at += Frame(batch.data() + at).size()) {
        if (Frame(batch.data() + at).time() > time) end = std::min<Position>(end, start + at);
      }
      return Status{};
    });
    if (!read) return read.error();
    return end;
  }

  const Host host_;
  const BackupFolder& backup_;
  const std::vector<BackupPart>& parts_;
  const std::shared_ptr<const StoreFolder> store_;
  /// Where each restored segment starts.
  std::vector<Position> segments_;
};

}  // namespace

Status restore_store(Host host, const std::string& folder, RestoreEndChooser choose_end) {
  const Result<BackupFolder> backup = BackupFolder::open_to_read(folder);
  if (!backup) return backup.error();
  if (const std::string& owner = backup->manifest().broker_name; owner != broker_name_of(host)) {
    return Error{Cause::forbidden,
                 fmt::format("{0} holds the backup of broker group \"{1}\", but this configuration "
                             "is for \"{2}\". Name the backup of \"{2}\". To restore this one on "
                             "purpose, add --set broker.name={1}",
                             folder, owner, broker_name_of(host))};
  }
  Result<StoreFolder> store = StoreFolder::begin_restore(Settings::read(host).path);
  if (!store) return store.error();
  return RestoreRun{host, *backup, std::make_shared<const StoreFolder>(std::move(*store))}.run(
      choose_end);
}

}  // namespace keel::storage
