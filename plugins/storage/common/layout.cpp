#include "common/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <iterator>

#include "common/tail.hpp"

namespace keel::storage {
namespace {

Result<RunPtr> rebuild_run(const Layout& layout, std::size_t index) {
  const Extent& extent = layout.runs[index]->extent();
  const Result<RunPtr> previous =
      index == 0 ? layout.last_expired : layout.checkpoint_of(index - 1);
  if (!previous) return previous.error();

  Tail tail = *previous ? Tail(**previous) : Tail(extent.start);
  for (std::string copy; tail.extent().end < extent.end;) {
    const Result<Frame> frame = layout.frame_at(tail.extent().end, extent.end, copy);
    if (!frame) return frame.error();
    tail.add(*frame);
  }
  RunPtr run = tail.freeze();
  if (layout.damage_listener.run_rebuilt) layout.damage_listener.run_rebuilt(run);
  return run;
}

/// Where an offset lies, seen from one run.
struct RunProbe {
  bool is_later = false;
  /// Zero unless the run holds it.
  std::size_t copied = 0;
};

RunProbe copy_from(const Run& run, QueueKey queue, QueueOffset offset, std::span<QueueEntry> out) {
  const std::optional<DirectoryEntry> listed = run.find(queue);
  if (!listed || offset >= listed->end()) return {.is_later = true};
  if (offset < listed->first) return {};
  const auto entries = run.entries(*listed).subspan(offset - listed->first);
  const std::size_t count = std::min(entries.size(), out.size());
  std::copy_n(entries.begin(), count, out.begin());
  return {.copied = count};
}

}  // namespace

Error Segment::damage_at(Position position, std::string_view what) const {
  return {Cause::damaged,
          fmt::format("the log is damaged at position {} (byte {} of {}): {}. Check the hardware, "
                      "and restore the log from a replica or a copy, or run `keel store repair`.",
                      position, position - start, name, what)};
}

const Segment& Layout::segment_at(Position position) const {
  assert(position >= start());
  return *std::prev(std::ranges::upper_bound(segments, position, {}, &Segment::start));
}

std::string_view Layout::bytes_at(Position position, Position end) const {
  const Segment& segment = segment_at(position);
  if (&segment != &segments.back()) end = std::min(end, std::next(&segment)->start);
  end = std::min(end, segment.start + segment.bytes.size);
  if (position >= end) return {};
  return segment.bytes.view().substr(position - segment.start, end - position);
}

Result<Frame> Layout::frame_at(Position position, Position end, std::string& copy) const {
  const SharedBytes& segment = segment_at(position).bytes;
  const std::string_view bytes = bytes_at(position, end);
  const std::optional<Frame> frame = segment.is_mapped() ? Frame::verify_copy(bytes, position, copy)
                                                         : Frame::verify(bytes, position);
  if (frame) return *frame;
  return report_damage(position, segment.has_lost_pages()
                                     ? "the file was cut, or the disk cannot read it"
                                     : "the record fails its checksum");
}

void Layout::report_lost_pages(Position position) const {
  const Segment& segment = segment_at(position);
  if (segment.bytes.has_lost_pages() && damage_listener.pages_lost)
    damage_listener.pages_lost(segment);
}

Error Layout::report_damage(Position position, std::string_view what) const {
  Error error = segment_at(position).damage_at(position, what);
  if (damage_listener.record_unsound) damage_listener.record_unsound(position, error);
  report_lost_pages(position);
  return error;
}

std::size_t Layout::run_at(Position position) const {
  const auto end_of = [](const RunPtr& run) { return run->extent().end; };
  return std::ranges::upper_bound(runs, position, {}, end_of) - runs.begin();
}

Result<RunPtr> Layout::sound_run(std::size_t index) const {
  const RunPtr& run = runs[index];
  if (run->intact()) return run;
  return run->substitute([&] { return rebuild_run(*this, index); });
}

Result<std::size_t> Layout::copy_entries(QueueKey queue, QueueOffset offset, IndexCheck index_check,
                                         std::span<QueueEntry> out) const {
  // Each run lists every live queue, so a queue's end never falls from one run to the next.
  std::size_t low = 0;
  std::size_t high = runs.size();
  while (low < high) {
    const std::size_t middle = low + ((high - low) / 2);
    if (index_check == IndexCheck::skip_unchecked && runs[middle]->is_unchecked()) return 0;
    const Result<RunProbe> probe =
        read_run(middle, [&](const Run& run) { return copy_from(run, queue, offset, out); });
    if (!probe) return probe.error();
    if (probe->copied > 0) return probe->copied;
    if (probe->is_later) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return Error{Cause::damaged,
               fmt::format("the index is damaged: it lacks offset {} of queue {}. Stop the broker "
                           "and delete the index, which is then rebuilt from the log.",
                           offset, queue)};
}

Position Layout::start_within(std::uint64_t limit, Position end) const {
  const auto kept =
      std::ranges::lower_bound(segments, end - std::min(end, limit), {}, &Segment::start);
  return kept == segments.end() ? segments.back().start : kept->start;
}

Position Layout::start_since(TimeMs time) const {
  const auto latest_of = [](const RunPtr& run) { return run->extent().latest; };
  const auto kept = std::ranges::lower_bound(runs, time, {}, latest_of);
  return kept == runs.begin() ? start() : segment_at((*std::prev(kept))->extent().end).start;
}

}  // namespace keel::storage
