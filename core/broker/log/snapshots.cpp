#include "broker/log/snapshots.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace keel::broker {
namespace {

/// Small enough that no send waits more than a millisecond or so behind a chunk.
constexpr std::size_t chunk_bytes = std::size_t{256} << 10;
constexpr std::int32_t queues_per_step = 2'048;

constexpr QueueOffset least_changes_between_snapshots = 50'000;
constexpr std::size_t typical_change_bytes = 32;
constexpr TimeMs longest_wait_for_retention_ms = 3'600'000;
constexpr TimeMs pause_after_failure_ms = 10'000;

}  // namespace

Snapshots::Snapshots(Storage& storage, BrokerLog& log, Commits& commits,
                     const MessageReader& messages, Scheduler& scheduler, Host host)
    : storage_(storage),
      log_(log),
      commits_(commits),
      messages_(messages),
      scheduler_(scheduler),
      host_(host),
      taken_(host.counter("snapshots",
                          "Times that the broker has written a snapshot of its state.")) {}

TimeMs Snapshots::run(TimeMs now) {
  const std::scoped_lock lock{mutex_};
  const Position goal = storage_.retention_goal();

  if (!log_.is_open()) {
    if (goal > storage_.bounds().start) adopt_last();
    return never;
  }
  if (!progress_) {
    if (awaiting_commit_.load() || now < retry_at_ || !is_due(goal, now)) return never;
    progress_ = Progress{};
  }
  Progress& progress = *progress_;
  const Status stepped = step(progress, goal);
  if (!stepped) {
    if (stepped.error().cause != Cause::unavailable) {
      host_.warn(
          fmt::format("a snapshot failed and will be tried again: {}", stepped.error().message));
    }
    retry_at_ = now + pause_after_failure_ms;
    progress_.reset();
  } else if (progress.phase == Phase::done) {
    finish(progress, now);
    progress_.reset();
  }
  return now;
}

/// A follower that has restarted would otherwise delete nothing until its leader's next snapshot.
void Snapshots::adopt_last() {
  if (std::exchange(has_adopted_last_, true) || floor_.load() != 0) return;
  const Result<SnapshotEnd> last = last_snapshot(storage_);
  if (last && last->floor != 0) release_when_safe(last->floor, storage_.bounds().end);
}

void Snapshots::expire_below(Position position) {
  const std::scoped_lock lock{mutex_};
  position = std::min(position, floor_.load());
  if (position > storage_.bounds().start) storage_.expire(position);
}

bool Snapshots::is_due(Position retention_goal, TimeMs now) const {
  // Both rules wait for as much new data as the last snapshot wrote. Otherwise a state larger than
  // the retention size would be rewritten without end. What came in between its chunks is new too.
  const std::uint64_t new_bytes = storage_.bounds().end - last_.start - last_.bytes;
  if (retention_goal > floor_.load() &&
      (new_bytes >= last_.bytes || now - last_.time >= longest_wait_for_retention_ms)) {
    return true;
  }
  const QueueOffset changes =
      storage_.queue_bounds(changes_queue, end_of_log).end - last_.changes_end;
  return changes >= std::max(least_changes_between_snapshots,
                             static_cast<QueueOffset>(last_.bytes / typical_change_bytes));
}

Status Snapshots::begin(Progress& progress, Position retention_goal) {
  const Epoch epoch = log_.epoch();
  const Result<SnapshotEnd> last = last_snapshot(storage_);
  if (!last) return last.error();

  SnapshotEnd end;
  Position start = 0;
  Status begun = log_.write([&](Writer& writer) -> Status {
    if (writer.epoch() != epoch) return Commits::not_leading();
    start = writer.end();
    end.replay_from = storage_.queue_bounds(changes_queue, end_of_log).end;
    // Pending messages are moved out of the part that retention wants now, and hold back the rest.
    // A floor never falls: another replica may have deleted all that lies below the last.
    const bool has_pending = writer.state().timers.size() + writer.state().half_messages.size() > 0;
    end.floor = has_pending ? std::max(retention_goal, last->floor) : writer.end();
    return {};
  });
  if (!begun) return begun;
  progress = {.epoch = epoch,
              .start = start,
              .end = end,
              .relocator = {storage_.queue_bounds(parked_queue, end.floor).end, epoch}};
  return {};
}

Status Snapshots::step(Progress& progress, Position retention_goal) {
  // This is the first step, or the first since the state was rebuilt.
  if (progress.epoch != log_.epoch()) return begin(progress, retention_goal);

  if (progress.phase == Phase::relocating) {
    const auto written = progress.relocator.relocate_some(log_, messages_, chunk_bytes);
    if (!written) return written.error();
    progress.bytes += *written;
    if (progress.relocator.is_finished()) progress.phase = Phase::queue_ends;
    return {};
  }
  return log_.write_step([&](Writer& writer) -> Status {
    if (writer.epoch() != progress.epoch) return Commits::not_leading();
    if (progress.phase == Phase::rows) return write_rows(writer, progress);
    note_queue_ends(writer, progress);
    return writer.flush_counting(progress.bytes);
  });
}

void Snapshots::note_queue_ends(Writer& writer, Progress& progress) {
  const State& state = writer.state();
  const auto note = [&](QueueKey queue) {
    const QueueOffset end = storage_.queue_bounds(queue, end_of_log).end;
    if (end != state.queue_ends.get(queue)) writer.put(state.queue_ends, queue, end);
  };
  note(parked_queue);
  auto topic = state.topics.from(progress.next_topic);
  for (std::int32_t seen = 0; topic != state.topics.end() && seen < queues_per_step; ++topic) {
    for (std::int32_t id = 0; id < topic->second.widest; ++id, ++seen) {
      note(queue_key(topic->second.id, id));
    }
  }
  if (topic == state.topics.end()) {
    progress.phase = Phase::rows;
  } else {
    progress.next_topic = topic->first;
  }
}

Status Snapshots::write_rows(Writer& writer, Progress& progress) {
  std::string chunk;
  std::string end;
  const bool is_last = writer.state().write_snapshot(progress.cursor, chunk, chunk_bytes);
  writer.add_record(changes_queue, chunk);
  if (is_last) {
    encode(end, progress.end);
    writer.add_record(snapshots_queue, end);
    progress.phase = Phase::done;
  }
  return writer.flush_counting(progress.bytes);
}

void Snapshots::finish(const Progress& progress, TimeMs now) {
  last_ = {.time = now,
           .start = progress.start,
           .changes_end = storage_.queue_bounds(changes_queue, end_of_log).end,
           .bytes = progress.bytes};
  taken_.add();
  release_when_safe(progress.end.floor, storage_.bounds().end);
}

void Snapshots::release_when_safe(Position floor, Position end) {
  awaiting_commit_.store(true);
  commits_.when_synced_and_committed(end, [this, floor](const Status& committed) {
    if (committed) floor_.store(floor);
    awaiting_commit_.store(false);
    scheduler_.run_by(0);
  });
}

Status Snapshots::forget_during(FunctionRef<Status()> cut) {
  const std::scoped_lock lock{mutex_};
  Status outcome = cut();
  floor_.store(0);
  last_ = {};
  return outcome;
}

}  // namespace keel::broker
