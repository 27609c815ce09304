#include "commitlog/pinned_log.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "commitlog/store_folder.hpp"
#include "common/frame.hpp"

namespace keel::storage {

Error store_has_changed() {
  return {Cause::unavailable,
          "the broker kept cutting or deleting its log while that was read. Try again when it has "
          "caught up with its leader."};
}

Result<PinnedLog> PinnedLog::open(const std::string& store) {
  // The marker comes first. Its one write names a start, and an end that includes the snapshot
  // which let the log start there.
  const Result<SyncMarker::LastStop> marker = SyncMarker::read(marker_path_in(store));
  if (!marker) return marker.error();
  if (!marker->is_sound) {
    return Error{Cause::damaged,
                 fmt::format("{} is damaged or missing. Restart the broker, which writes it again.",
                             marker_path_in(store))};
  }
  if (marker->start == end_of_log) return store_has_changed();

  const NumberedFiles files = segments_in(store);
  Result<std::vector<Position>> starts = files.list();
  if (!starts) return starts.error();
  std::erase_if(*starts, [&](Position start) { return start < marker->start; });
  if (starts->empty() || starts->front() != marker->start) {
    const Segment oldest{.start = marker->start, .name = files.path(marker->start)};
    return oldest.damage_at(oldest.start, "this file is missing");
  }

  PinnedLog log;
  log.marker_ = *marker;
  for (const Position start : *starts) {
    Result<File> file = File::open(files.path(start), File::Mode::read);
    if (!file) return file_exists(files.path(start)) ? file.error() : store_has_changed();
    const Result<std::uint64_t> size = file->size();
    if (!size) return size.error();
    if (!log.segments_.empty()) {
      log.segments_.back().limit = std::min(log.segments_.back().limit, start);
    }
    log.segments_.push_back({.start = start, .limit = start + *size, .file = std::move(*file)});
  }
  std::ranges::reverse(log.segments_);
  // Only a power cut can leave a segment unfinished after the next one was begun.
  log.sure_end_ = std::max(marker->synced, log.may_have_lost_tail() ? log.start() : starts->back());
  return log;
}

const PinnedLog::OpenSegment& PinnedLog::segment_at(Position position) const {
  return *std::ranges::lower_bound(segments_, position, std::greater{}, &OpenSegment::start);
}

Result<bool> PinnedLog::holds(std::string_view header) const {
  const Position position = Frame(header.data()).position();
  if (position < segments_.back().start) return false;
  const OpenSegment& segment = segment_at(position);
  std::array<char, Frame::header_bytes> buffer{};
  const Result<std::string_view> found = segment.file.read_at(position - segment.start, buffer);
  if (!found) return found.error();
  return *found == header;
}

void PinnedLog::release_before(Position position) {
  const Position kept = segment_at(position).start;
  while (segments_.back().start < kept) segments_.pop_back();
}

}  // namespace keel::storage
