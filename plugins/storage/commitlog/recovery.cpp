#include "commitlog/recovery.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <string_view>
#include <utility>
#include <vector>
#include "commitlog/damage_scan.hpp"

namespace keel::storage {
namespace {

class Recovery {
 public:
  Recovery(const Host& host, const StoreFolder& folder, const SyncMarker::LastStop& last_stop,
           std::uint64_t checkpoint_bytes)
      : host_(host),
        folder_(folder),
        last_stop_(last_stop),
        checkpoint_bytes_(checkpoint_bytes),
        synced_(last_stop.synced) {}

  Result<Recovered> run() && {
    Status status = map_segments();
    if (status) status = load_runs();
    if (status) status = check_segment_sizes();
    if (status) status = drop_unused_runs();
    if (status && !last_stop_.clean && !last_stop_.same_boot) status = rewrite_unsynced();
    if (status) status = replay();
    if (status) status = check_all_was_read();
    if (status) status = cut_and_sync();
    if (!status) return status.error();
    const Result<bool> was_restored = folder_.was_restored_to(end());
    if (!was_restored) return was_restored.error();
    // If the last broker stopped before its first append, it has not yet handled the loss that was
    // reported to it.
    const bool may_be_lost =
        (!last_stop_.clean && !last_stop_.same_boot) || last_stop_.loss_found_at == end();
    return Recovered{.layout = std::move(layout_),
                     .tail = std::move(tail_),
                     .is_new = is_new_,
                     .tail_may_be_lost = !is_new_ && may_be_lost,
                     .was_restored = *was_restored};
  }

 private:
  Position end() const { return tail_.extent().end; }

  Status map_segments() {
    Result<std::vector<Segment>> segments = folder_.map_segments();
    if (!segments) return segments.error();
    layout_.segments = std::move(*segments);
    is_new_ = layout_.segments.empty();
    if (is_new_) layout_.segments.push_back({.name = folder_.segments().path(0)});

    if (layout_.start() > last_stop_.start) {
      const Segment oldest{.start = last_stop_.start,
                           .name = folder_.segments().path(last_stop_.start)};
      return oldest.damage_at(oldest.start, "this file is missing");
    }
    if (!is_new_ && !last_stop_.is_sound) {
      host_.warn(folder_.marker_path() +
                 " is damaged or missing, so the log is treated as after a power cut.");
      // A fault before a sound append may be damage, and cutting there would destroy that append.
      synced_ = last_sound_ends(layout_).append;
    }
    return {};
  }

  Status load_runs() {
    Result<std::vector<Position>> ends = folder_.runs().list();
    if (!ends) return ends.error();
    run_files_ = std::move(*ends);

    Position indexed = layout_.start();
    for (const Position run_end : run_files_) {
      if (run_end < layout_.start()) continue;
      Result<SharedBytes> bytes = map_file(folder_.runs().path(run_end));
      if (!bytes) return bytes.error();
      const RunPtr run = Run::open(std::move(*bytes));
      if (!run || run->extent().end != run_end) continue;
      // A run is written only after its part of the log was synced.
      synced_ = std::max(synced_, run_end);

      if (run_end == layout_.start()) {
        const RunPtr checkpoint = run->checkpoint();
        if (run->intact()) layout_.last_expired = checkpoint;
      } else if (run->extent().start == indexed && knows_queue_starts()) {
        layout_.runs.push_back(run);
        indexed = run_end;
      }
    }

    // The last run is the checkpoint. The others are checked when they are first used.
    RunPtr checkpoint = layout_.last_expired;
    for (; !layout_.runs.empty(); layout_.runs.pop_back()) {
      RunPtr last = layout_.runs.back()->checkpoint();
      if (!layout_.runs.back()->intact()) continue;
      checkpoint = std::move(last);
      break;
    }
    tail_ = checkpoint ? Tail(*checkpoint) : Tail(layout_.start());
    if (layout_.last_expired) tail_.expire_through(*layout_.last_expired);
    return {};
  }

  bool knows_queue_starts() const { return layout_.start() == 0 || layout_.last_expired; }

  Status check_segment_sizes() const {
    for (auto segment = layout_.segments.begin(); segment != layout_.segments.end(); ++segment) {
      const auto next = std::next(segment);
      const Position needed =
          next == layout_.segments.end() ? synced_ : std::min(synced_, next->start);
      if (const Position present = segment->start + segment->bytes.size; present < needed) {
        return segment->damage_at(
            present,
            fmt::format("it was synced up to {}, so this file was cut or one is missing", needed));
      }
    }
    return {};
  }

  Status drop_unused_runs() {
    if (const auto unused = std::ranges::upper_bound(run_files_, end());
        unused != run_files_.end()) {
      host_.warn(
          fmt::format("the index is damaged or missing at or before {}. Rebuilding it from "
                      "position {} of the log.",
                      folder_.runs().path(*unused), end()));
    }
    for (const Position run_end : run_files_) {
      if (run_end >= layout_.start() && run_end <= end()) continue;
      if (Status removed = remove_file(folder_.runs().path(run_end)); !removed) return removed;
    }
    if (knows_queue_starts()) return {};

    // The queues now start at their first records. An empty run says so to the next recovery.
    // The first segment may just have been renamed, and its name must be durable before this run
    // is.
    Status synced = sync_folder(folder_.segments().folder());
    if (synced) synced = sync_folder(folder_.runs().folder());
    if (!synced) return synced;
    const RunPtr empty = tail_.freeze();
    const Result<RunPtr> stored = folder_.store_run(*empty);
    if (!stored) return stored.error();
    layout_.last_expired = empty;
    return {};
  }

  /// After a failed sync, Linux serves pages that it will never write unless they change again.
  Status rewrite_unsynced() const {
    for (const Segment& segment : layout_.segments) {
      const std::uint64_t from = std::max(synced_, segment.start) - segment.start;
      if (from >= segment.bytes.size) continue;
      const Result<File> file = File::open(segment.name, File::Mode::write_or_create);
      Status written =
          file ? file->write_at(from, segment.bytes.view().substr(from)) : file.error();
      // A full disk must not prevent the start, since only a running broker can free space.
      if (!written && written.error().cause != Cause::no_space) return written;
    }
    return {};
  }

  Status replay() {
    while (true) {
      const std::string_view bytes = layout_.bytes_at(end(), end_of_log);
      const Scan scan = scan_append(bytes, end());
      if (scan.size == 0) {
        if (end() < synced_) return damage_at(scan.fault);
        report_if_torn(bytes);
        return {};
      }

      for (std::size_t at = 0; at < scan.size;) {
        const Frame frame(bytes.data() + at);
        tail_.add(frame);
        at += frame.size();
      }
      if (layout_.segment_at(end()).start == end() ||
          end() - tail_.extent().start >= checkpoint_bytes_) {
        if (Status stored = checkpoint(); !stored) return stored;
      }
    }
  }

  /// What the disk could not read looks like a torn append, but must not be cut off.
  Status check_all_was_read() const {
    for (const Segment& segment : layout_.segments) {
      if (!segment.bytes.has_lost_pages()) continue;
      return segment.damage_at(std::max(end(), segment.start), "the disk cannot read this file");
    }
    return {};
  }

  Error damage_at(Position fault) const {
    return layout_.segment_at(end()).damage_at(
        fault,
        fmt::format("the record fails its checksum, though the log was synced up to {}", synced_));
  }

  void report_if_torn(std::string_view rest) const {
    // Space that was allocated and never written reads as zeros, and needs no warning.
    const Segment& segment = layout_.segment_at(end());
    if (rest.substr(0, Frame::header_bytes).find_first_not_of('\0') != std::string_view::npos ||
        &segment != &layout_.segments.back()) {
      host_.warn(
          fmt::format("cut the log back to position {} in {}: the append there is torn or "
                      "damaged, and was not known to be synced.",
                      end(), segment.name));
    }
  }

  Status checkpoint() {
    Status status = check_all_was_read();
    if (status) status = sync_file(layout_.segment_at(tail_.extent().start).name);
    if (status) status = sync_folder(folder_.segments().folder());
    if (!status) return status;

    const RunPtr run = tail_.freeze();
    const Result<RunPtr> stored = folder_.store_run(*run);
    // A full disk must not prevent the start, since only a running broker can free space.
    if (!stored) host_.warn("the index stays in memory for now: " + stored.error().message);
    layout_.runs.push_back(stored ? *stored : run);
    return {};
  }

  /// Frames past the end could later be mistaken for valid records, so they are cut off durably.
  Status cut_and_sync() {
    while (layout_.segments.back().start > end()) {
      if (Status removed = remove_file(layout_.segments.back().name); !removed) return removed;
      layout_.segments.pop_back();
    }
    const Segment& last = layout_.segments.back();
    const Result<File> file = File::open(last.name, File::Mode::write_or_create);
    if (!file) return file.error();
    Status status = file->truncate(end() - last.start);
    if (status) status = file->sync();
    if (status) status = sync_folder(folder_.segments().folder());
    return status;
  }

  const Host& host_;
  const StoreFolder& folder_;
  const SyncMarker::LastStop last_stop_;
  const std::uint64_t checkpoint_bytes_;

  /// A fault below this is damage. At or above it, it is a write that never finished.
  Position synced_;
  bool is_new_ = false;
  std::vector<Position> run_files_;
  Layout layout_;
  Tail tail_{0};
};

}  // namespace

Result<Recovered> recover(const Host& host, const StoreFolder& folder,
                          const SyncMarker::LastStop& last_stop, std::uint64_t checkpoint_bytes) {
  return Recovery(host, folder, last_stop, checkpoint_bytes).run();
}

}  // namespace keel::storage
