#include "common/truncated_log.hpp"

#include <fmt/core.h>

#include <utility>

namespace keel::storage {
namespace {

Error no_boundary_at(Position end, Position log_start, Position log_end) {
  return {Cause::invalid_argument,
          fmt::format("cannot cut the log at position {}. Give a position from {} to {} where an "
                      "append starts or ends.",
                      end, log_start, log_end)};
}

}  // namespace

Result<TruncatedLog> TruncatedLog::before(Position end, const Layout& layout, Position log_end) {
  if (end < layout.start() || end > log_end) return no_boundary_at(end, layout.start(), log_end);

  const std::size_t kept_runs = layout.run_at(end);
  const Result<RunPtr> last =
      kept_runs == 0 ? layout.last_expired : layout.checkpoint_of(kept_runs - 1);
  if (!last) return last.error();
  Tail tail = *last ? Tail(**last) : Tail(layout.start());
  if (layout.last_expired) tail.expire_through(*layout.last_expired);

  bool whole = true;
  for (std::string copy; tail.extent().end < end;) {
    const Result<Frame> frame = layout.frame_at(tail.extent().end, log_end, copy);
    if (!frame) return frame.error();
    tail.add(*frame);
    whole = frame->ends_append();
  }
  if (!whole || tail.extent().end != end) return no_boundary_at(end, layout.start(), log_end);

  Layout kept{
      .segments = layout.segments, .runs = layout.runs, .last_expired = layout.last_expired};
  std::erase_if(kept.segments, [&](const Segment& segment) { return segment.start > end; });
  kept.runs.resize(kept_runs);
  return TruncatedLog{std::move(kept), std::move(tail)};
}

Result<TruncatedLog> TruncatedLog::empty_at(Position start) {
  if (start > max_restart_position) {
    return Error{Cause::invalid_argument,
                 fmt::format("cannot restart the log at position {}. Give one up to {}.", start,
                             max_restart_position)};
  }
  return TruncatedLog{Layout{.segments = {Segment{.start = start}}}, Tail(start)};
}

}  // namespace keel::storage
