#include "commitlog/store_check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "commitlog/damage_scan.hpp"
#include "commitlog/settings.hpp"
#include "commitlog/store_folder.hpp"
#include "commitlog/sync_marker.hpp"
#include "common/frame.hpp"

namespace keel::storage {
namespace {

/// Keeps a dropped frame within what a replica takes at once.
constexpr std::uint64_t usual_dropped_bytes = std::uint64_t{1} << 20;

/// Writes the headers that turn a hole into dropped frames. What lies between them stays.
class HoleFiller {
 public:
  HoleFiller(const Hole& hole, const File& file, const Segment& segment)
      : hole_(hole), file_(file), segment_(segment), next_(hole.start) {}

  Status fill() {
    Status status;
    for (const LostRecords& lost : hole_.stands_for) {
      for (QueueOffset offset = lost.first; status && offset < lost.end; ++offset) {
        status = put(lost.queue, offset, Frame::header_bytes);
      }
    }
    while (status && next_ < hole_.end) {
      status = put(Frame::no_queue, static_cast<QueueOffset>(next_), usual_dropped_bytes);
    }
    return status;
  }

 private:
  Status put(QueueKey queue, QueueOffset offset, std::uint64_t size) {
    if (hole_.end - next_ < size + Frame::header_bytes) size = hole_.end - next_;
    const std::uint64_t at = next_ - segment_.start;
    const std::string_view present = segment_.bytes.view();
    std::string frame{present.substr(std::min(at, present.size()), size)};
    frame.resize(size);
    Frame::encode_dropped({next_, queue, offset, hole_.epoch, hole_.time}, frame);
    next_ += size;
    return file_.write_at(at, std::string_view{frame}.substr(0, Frame::header_bytes));
  }

  const Hole& hole_;
  const File& file_;
  const Segment& segment_;
  Position next_;
};

class StoreCheck {
 public:
  explicit StoreCheck(const StoreFolder& folder) : folder_(folder) {}

  Result<Checkup> run(CheckMode mode) && {
    Status status = read_marker();
    if (status) status = map_segments();
    if (status) status = check_runs();
    if (!status) return status.error();

    // Past the synced mark, a fault is a write that never finished, and a start cuts it off.
    if (!last_stop_.is_sound) synced_ = std::max(synced_, end_without_marker());
    DamageReport found = scan_for_damage(layout_, synced_);
    for (const Hole& hole : found.holes) describe(hole);
    checkup_.sound_records = found.sound_records;
    checkup_.losses = std::move(found.losses);

    if (mode == CheckMode::repair) status = repair(found.holes);
    if (!status) return status.error();
    return std::move(checkup_);
  }

 private:
  Status read_marker() {
    const Result<SyncMarker::LastStop> last_stop = SyncMarker::read(folder_.marker_path());
    if (!last_stop) return last_stop.error();
    last_stop_ = *last_stop;
    synced_ = last_stop_.synced;
    if (!last_stop_.is_sound) {
      checkup_.flaws.push_back(folder_.marker_path() + " is damaged or missing");
    }
    return {};
  }

  Status map_segments() {
    Result<std::vector<Segment>> segments = folder_.map_segments();
    if (!segments) return segments.error();
    layout_.segments = std::move(*segments);
    if (layout_.segments.empty() || layout_.start() > last_stop_.start) {
      const Position start = last_stop_.start == end_of_log ? 0 : last_stop_.start;
      layout_.segments.insert(layout_.segments.begin(),
                              {.start = start, .name = folder_.segments().path(start)});
    }
    return {};
  }

  Status check_runs() {
    const Result<std::vector<Position>> ends = folder_.runs().list();
    if (!ends) return ends.error();
    for (const Position end : *ends) {
      const std::string path = folder_.runs().path(end);
      Result<SharedBytes> bytes = map_file(path);
      if (!bytes) return bytes.error();
      const RunPtr run = Run::open(std::move(*bytes));
      const bool is_named_right = run && run->extent().end == end;
      if (is_named_right) synced_ = std::max(synced_, end);
      if (!is_named_right || !run->intact()) {
        checkup_.flaws.push_back(path + " is damaged; the index can be rebuilt from the log");
        first_stale_run_ = std::min(first_stale_run_, end);
      } else if (end == layout_.start()) {
        layout_.last_expired = run;
      }
    }
    return {};
  }

  /// An append that breaks off keeps its sound records, and gets room for a frame to end it.
  Position end_without_marker() const {
    const SoundEnds ends = last_sound_ends(layout_);
    return ends.frame == ends.append ? ends.append : ends.frame + Frame::header_bytes;
  }

  void describe(const Hole& hole) {
    const Segment& segment = layout_.segment_at(hole.start);
    const bool is_cut = hole.end > segment.start + segment.bytes.size;
    checkup_.flaws.push_back(
        fmt::format("the log is damaged at position {} (byte {} of {}): {} bytes {}", hole.start,
                    hole.start - segment.start, segment.name, hole.end - hole.start,
                    is_cut ? "are lost, as a file was cut or is missing" : "hold no sound record"));
  }

  /// In an order that lets a second repair finish what a crash has interrupted.
  Status repair(const std::vector<Hole>& holes) {
    Result<SyncMarker> marker = SyncMarker::open(folder_.marker_path());
    if (!marker) return marker.error();
    marker->set_start(layout_.start());
    Status status = marker->mark_unsure(synced_);
    if (!holes.empty()) first_stale_run_ = std::min(first_stale_run_, holes.front().start + 1);
    if (status) status = create_folder(folder_.runs().folder());
    if (status) status = create_folder(folder_.segments().folder());
    if (status) status = folder_.runs().remove_from(first_stale_run_);
    for (const Hole& hole : holes) {
      if (status) status = fill(hole);
    }
    return status ? sync_folder(folder_.segments().folder()) : status;
  }

  Status fill(const Hole& hole) const {
    const Segment& segment = layout_.segment_at(hole.start);
    Status status = folder_.keep_dropped(hole.start, layout_.bytes_at(hole.start, hole.end));
    if (!status) return status;

    const Result<File> file = File::open(segment.name, File::Mode::write_or_create);
    if (!file) return file.error();
    const std::uint64_t needed = hole.end - segment.start;
    if (needed > segment.bytes.size) status = file->truncate(needed);
    if (status) status = HoleFiller{hole, *file, segment}.fill();
    return status ? file->sync() : status;
  }

  const StoreFolder& folder_;
  SyncMarker::LastStop last_stop_;
  Layout layout_;
  Position synced_ = 0;
  Position first_stale_run_ = end_of_log;
  Checkup checkup_;
};

}  // namespace

Result<Checkup> check_store(Host host, CheckMode mode) {
  const Result<StoreFolder> folder = StoreFolder::open_existing(Settings::read(host).path);
  if (!folder) return folder.error();
  return StoreCheck{*folder}.run(mode);
}

}  // namespace keel::storage
