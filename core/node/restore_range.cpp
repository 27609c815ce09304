#include "node/restore_range.hpp"

#include <algorithm>
#include <limits>

#include "broker/log/recovery.hpp"
#include "broker/log/wall_times.hpp"

namespace keel::node {
namespace {

/// The log time from which on the log holds a whole state. Once retention has deleted the log's
/// beginning, that is the end of the first snapshot that needs nothing which was deleted.
Result<TimeMs> first_whole_state(const Storage& storage) {
  const LogBounds log = storage.bounds();
  const QueueKey queue = log.start == 0 ? broker::changes_queue : broker::snapshots_queue;
  TimeMs time = log.time;
  const auto read =
      storage.read_queue({.queue = queue, .from = storage.queue_bounds(queue, end_of_log).start},
                         [&](const Record& record) {
                           broker::SnapshotEnd snapshot;
                           ByteReader in{record.payload};
                           if (queue == broker::snapshots_queue) broker::decode(in, snapshot);
                           if (snapshot.floor < log.start) return Visit::proceed;
                           time = record.time;
                           return Visit::stop;
                         });
  if (!read) return read.error();
  return time;
}

/// What the wall clock showed at that log time.
TimeMs wall_time_at(const broker::State& state, TimeMs log_time) {
  for (const auto& [time, step] : state.clock_steps) {
    if (time > log_time) return log_time + step.skew_before;
  }
  return log_time + broker::recorded_skew(state);
}

/// The last log time, from `start` on, before the wall clock first passed `wall`. A clock that was
/// set back passes it twice, and only the first is sure to be before whatever is to be undone.
TimeMs last_time_until(const broker::State& state, TimeMs start, TimeMs wall) {
  wall = std::min(wall, std::numeric_limits<TimeMs>::max() / 2);
  TimeMs skew = broker::recorded_skew(state);
  for (const auto& [time, step] : state.clock_steps) {
    if (time <= start) continue;
    if (wall - step.skew_before < time - 1) {
      skew = step.skew_before;
      break;
    }
    start = time;
  }
  // The clock may have jumped over that time, in the step at `start`.
  return std::max(wall - skew, start - 1);
}

}  // namespace

Result<RestoreEnd> choose_restore_end(Storage& restored, TimeMs not_before,
                                      RestoreTimeChooser choose) {
  const Result<broker::State> state = broker::recover(restored);
  if (!state) return state.error();
  const Result<TimeMs> whole_from = first_whole_state(restored);
  if (!whole_from) return whole_from.error();
  const TimeMs latest = restored.bounds().time;
  const TimeMs earliest = std::max(*whole_from, std::min(not_before, latest));

  const Result<TimeMs> wall =
      choose({wall_time_at(*state, earliest), wall_time_at(*state, latest)});
  if (!wall) return wall.error();
  const TimeMs end = std::min(last_time_until(*state, earliest, *wall), latest);
  return RestoreEnd{.log_time = end, .wall_time = wall_time_at(*state, end)};
}

}  // namespace keel::node
