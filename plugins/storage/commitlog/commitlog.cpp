#include "commitlog/commitlog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "common/random_number.hpp"

namespace keel::storage {
namespace {

/// A segment expires with its newest record. So that a quiet log expires too, one segment spans
/// at most this share of the retention time.
constexpr std::int64_t segments_per_retention = 8;

constexpr std::size_t max_reported_positions = 1'000;
constexpr std::size_t max_kept_buffer_bytes = std::size_t{8} << 20;

}  // namespace

Result<std::unique_ptr<Storage>> CommitLog::open(Host host) {
  Result<StoreFolder> folder = StoreFolder::open(Settings::read(host).path, host);
  if (!folder) return folder.error();
  return open_in(host, std::make_shared<const StoreFolder>(std::move(*folder)));
}

Result<std::unique_ptr<Storage>> CommitLog::open_in(Host host,
                                                    std::shared_ptr<const StoreFolder> folder) {
  Settings settings = Settings::read(host);
  Result<SyncMarker> marker = SyncMarker::open(folder->marker_path());
  if (!marker) return marker.error();
  Result<Recovered> recovered =
      recover(host, *folder, marker->last_stop(), settings.checkpoint_bytes);
  if (!recovered) return recovered.error();

  const Position end = recovered->tail.extent().end;
  Result<ActiveSegment> active = ActiveSegment::open(
      folder->segments(), recovered->layout.segments.back().start, end, settings.segment_bytes);
  if (!active) return active.error();
  if (recovered->is_new || recovered->tail_may_be_lost) marker->set_identity(random_number());
  marker->set_start(recovered->layout.start());
  marker->set_loss_found_at(recovered->tail_may_be_lost ? end : end_of_log);
  Status marked = marker->mark_open(end);
  if (marked) marked = sync_folder(settings.path);
  if (!marked) return marked.error();

  Result<SpareFile> spare = SpareFile::open(folder->spare_path(), settings.reserve_bytes);
  if (!spare) return spare.error();
  return std::unique_ptr<Storage>(new CommitLog(host, std::move(settings), std::move(folder),
                                                std::move(*marker), std::move(*recovered),
                                                std::move(*active), std::move(*spare)));
}

CommitLog::CommitLog(Host host, Settings settings, std::shared_ptr<const StoreFolder> folder,
                     SyncMarker marker, Recovered recovered, ActiveSegment active, SpareFile spare)
    : LogStorage(std::move(recovered.layout), std::move(recovered.tail)),
      host_(host),
      settings_(std::move(settings)),
      traits_{.needs_sync = settings_.sync_flush,
              .tail_may_be_lost = recovered.tail_may_be_lost,
              .identity = marker.identity(),
              .was_restored = recovered.was_restored},
      folder_(std::move(folder)),
      active_(std::move(active)),
      spare_(std::move(spare)),
      syncer_(host, folder_->segments(), std::move(marker), active_.end(),
              settings_.flush_interval),
      file_worker_(host, *folder_, catalog(), syncer_) {
  show_active_segment();
  catalog().set_damage_listener({.run_rebuilt = std::bind_front(&CommitLog::keep_rebuilt, this),
                                 .record_unsound = std::bind_front(&CommitLog::log_damage, this),
                                 .pages_lost = std::bind_front(&CommitLog::map_again, this)});
}

void CommitLog::keep_rebuilt(const RunPtr& run) {
  host_.warn(fmt::format("{} was damaged, and has been rebuilt from the log.",
                         folder_->runs().path(run->extent().end)));
  file_worker_.store(run);
}

void CommitLog::log_damage(Position position, const Error& error) {
  // Log each position once, since a consumer asks for a damaged record repeatedly.
  const std::scoped_lock lock(reporting_);
  if (reported_.size() < max_reported_positions && reported_.insert(position).second) {
    host_.error(error.message);
  }
}

/// Zeros stay in the old mapping for good. In a new one, each read tries the disk again, and sees
/// what has been appended to that page since.
void CommitLog::map_again(const Segment& segment) {
  const Result<File> file = File::open(segment.name, File::Mode::read);
  const Result<SharedBytes> fresh = file ? file->map(segment.bytes.size) : file.error();
  if (fresh) catalog().replace_segment_bytes(segment.bytes, *fresh);
}

void CommitLog::show_active_segment() {
  catalog().start_segment(active_.segment());
  const LogView view = catalog().view();
  last_checkpoint_ = view.tail_start;
  if (active_.empty()) return;
  std::string copy;
  if (const Result<Frame> first = view.frame_at(active_.segment().start, copy)) {
    active_since_ = first->time();
  }
}

Result<Position> CommitLog::append(const Append& append, std::span<Placement> placements) {
  const std::scoped_lock lock(writing_);
  if (const Status healthy = syncer_.health(); !healthy) return healthy.error();
  const Result<std::size_t> size = measure(append, placements);
  if (!size) return size.error();
  if (*size == 0) return active_.end();

  if (buffer_.size() < *size) buffer_.resize(*size);
  catalog().place(append.records, placements);
  Frame::encode(append, placements, buffer_.data());
  Result<Position> end = store(append, {buffer_.data(), *size});
  if (buffer_.size() > max_kept_buffer_bytes) buffer_ = std::vector<char>();
  return end;
}

Result<Position> CommitLog::append_frames(std::string_view frames, TimeMs latest) {
  const std::scoped_lock lock(writing_);
  if (const Status healthy = syncer_.health(); !healthy) return healthy.error();
  return store({.time = latest, .may_use_reserve = true}, frames);
}

Result<Position> CommitLog::store(const Append& append, std::string_view frames) {
  while (true) {
    const Status prepared = prepare(append, Frame(frames.data()).time(), frames.size());
    Result<Position> end = prepared ? write(frames) : prepared.error();
    if (end && !active_.in_reserve()) spare_.refill();
    if (end || end.error().cause != Cause::no_space || !append.may_use_reserve ||
        !syncer_.health() || !spare_.release(frames.size())) {
      return end;
    }
  }
}

Status CommitLog::prepare(const Append& append, TimeMs earliest, std::size_t size) {
  const bool old = !active_.empty() &&
                   append.time - active_since_ > settings_.retention_ms / segments_per_retention;
  if (old || !active_.fits(size)) {
    if (Status rolled = roll(size); !rolled) return rolled;
  }
  if (active_.empty()) active_since_ = earliest;
  return active_.make_room(size, settings_, append);
}

Result<Position> CommitLog::write(std::string_view frames) {
  if (const Status written = active_.write(frames); !written) {
    // Cut off the failed write, whose bytes could be mistaken for part of a later append.
    if (const Status trimmed = active_.trim(); !trimmed) syncer_.fail(trimmed.error());
    return written.error();
  }
  if (settings_.sync_flush) active_.zero_ahead(frames.size());
  syncer_.note_written(active_.segment().start, active_.end());
  const Position end = catalog().publish(frames);
  if (end - last_checkpoint_ >= settings_.checkpoint_bytes) checkpoint();
  return end;
}

Status CommitLog::roll(std::size_t first_append_bytes) {
  if (Status trimmed = active_.trim(); !trimmed) return trimmed;
  Result<ActiveSegment> next =
      ActiveSegment::open(folder_->segments(), active_.end(), active_.end(),
                          std::max<std::uint64_t>(settings_.segment_bytes, first_append_bytes));
  if (!next) {
    // Remove the new file. The old segment may keep growing, and recovery would mistake that file
    // for its successor.
    const Status undone =
        active_.empty() ? Status() : remove_file(folder_->segments().path(active_.end()));
    if (!undone) syncer_.fail(undone.error());
    return next.error();
  }
  checkpoint();
  active_ = std::move(*next);
  catalog().start_segment(active_.segment());
  return {};
}

void CommitLog::checkpoint() {
  if (RunPtr run = catalog().freeze()) file_worker_.store(std::move(run));
  last_checkpoint_ = active_.end();
}

std::optional<Space> CommitLog::space() const {
  std::error_code failed;
  const std::filesystem::space_info disk = std::filesystem::space(settings_.path, failed);
  if (failed) return std::nullopt;
  // As in `df`, the blocks that the file system keeps for root count neither as free nor as used.
  return Space{disk.capacity - disk.free + disk.available, disk.available, settings_.reserve_bytes};
}

void CommitLog::sync(Position end, std::function<void(Status)> done) {
  syncer_.sync(end, std::move(done));
}

Position CommitLog::retention_goal() { return start_if_kept_for(settings_.retention_ms); }

std::optional<RetentionLeeway> CommitLog::retention_leeway(TimeMs extra_ms) {
  if (settings_.is_retention_set) return std::nullopt;
  return RetentionLeeway{settings_.retention_ms,
                         start_if_kept_for(settings_.retention_ms + extra_ms)};
}

Position CommitLog::start_if_kept_for(TimeMs age_ms) {
  const TimeMs oldest_kept = host_.now_ms() - age_ms;
  if (const LogBounds log = bounds(); log.time < oldest_kept) return log.end;

  const LogView view = catalog().view();
  const Position by_age = view.layout->start_since(oldest_kept);
  if (!settings_.retention_bytes) return by_age;
  return std::max(by_age, view.layout->start_within(*settings_.retention_bytes, view.end));
}

void CommitLog::expire(Position floor) {
  const std::shared_lock lock(cutting_, std::try_to_lock);
  if (!lock) return;
  const Position limit = std::min(floor, retention_goal());
  if (limit == bounds().end) roll_if_wholly_below(limit);

  Result<LayoutPtr> expired = catalog().expire_before(limit);
  if (!expired) {
    host_.error("retention is held up: " + expired.error().message);
  } else if (*expired) {
    file_worker_.discard(std::move(*expired));
  }
}

void CommitLog::roll_if_wholly_below(Position limit) {
  // If an append is under way, the log is not idle after all.
  const std::unique_lock lock(writing_, std::try_to_lock);
  if (!lock || active_.empty() || active_.end() > limit) return;
  // After a failed cut, the active segment is not the catalog's last.
  if (!syncer_.health()) return;
  if (const Status rolled = roll(0); !rolled) {
    host_.error("retention is held up: " + rolled.error().message);
  }
}

Status CommitLog::truncate(Position end) {
  if (end == bounds().end) return {};
  const std::scoped_lock cutting(cutting_);
  const std::scoped_lock writing(writing_);
  if (Status drained = drain(); !drained) return drained;
  Result<TruncatedLog> truncated = catalog().plan_truncation(end);
  if (!truncated) return truncated.error();
  const Position last_segment = truncated->layout.segments.back().start;

  catalog().cut_to(std::move(*truncated));
  file_worker_.drain(end + 1);  // The last readers of the old log may have rebuilt a run.
  Status cut = syncer_.move_end(end);
  if (cut) cut = folder_->cut_log(last_segment, end);
  return resume(cut);
}

Status CommitLog::restart_at(Position start) {
  const std::scoped_lock cutting(cutting_);
  const std::scoped_lock writing(writing_);
  if (Status drained = drain(); !drained) return drained;
  Result<TruncatedLog> truncated = TruncatedLog::empty_at(start);
  if (!truncated) return truncated.error();

  catalog().cut_to(std::move(*truncated));
  file_worker_.drain(0);
  Status cut = syncer_.move_start(end_of_log);
  if (cut) cut = syncer_.move_end(0);
  if (cut) cut = folder_->restart_log(start);
  if (cut) cut = syncer_.move_end(start);
  if (cut) cut = syncer_.move_start(start);
  return resume(cut);
}

Status CommitLog::drain() {
  file_worker_.drain();
  return syncer_.sync_and_wait(end_of_log);
}

Status CommitLog::resume(const Status& cut) {
  const LogView view = catalog().view();
  Result<ActiveSegment> active =
      cut ? ActiveSegment::open(folder_->segments(), view.layout->segments.back().start, view.end,
                                settings_.segment_bytes)
          : cut.error();
  if (!active) {
    syncer_.fail(active.error());
    return syncer_.health();
  }
  active_ = std::move(*active);
  show_active_segment();
  return {};
}

}  // namespace keel::storage
