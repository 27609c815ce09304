#include "broker/log/state_replayer.hpp"

#include <optional>
#include <utility>
#include <vector>

#include "broker/log/recovery.hpp"

namespace keel::broker {

StateReplayer::StateReplayer(Storage& storage, BrokerLog& log, Commits& commits,
                             Snapshots& snapshots, ChangeObserver on_change, LoadObserver on_load)
    : storage_(storage),
      log_(log),
      commits_(commits),
      snapshots_(snapshots),
      on_change_(std::move(on_change)),
      on_load_(std::move(on_load)) {}

Status StateReplayer::load() {
  Result<State> state = recover(storage_);
  is_complete_ = state.ok();
  if (is_complete_) {
    log_.replace(std::move(*state));
    on_load_({});
    return {};
  }
  on_load_(state.error());
  log_.replace({});
  return state.error().cause == Cause::not_found ? Status{} : state.error();
}

Status StateReplayer::copy(std::string_view appends) {
  std::vector<QueueKey> grown;
  std::optional<SnapshotEnd> snapshot;
  Status replayed;
  const Result<Position> end = storage_.append_raw(appends, [&](const Record& record) {
    if (record.queue == changes_queue) {
      if (is_complete_ && replayed) replayed = replay(record.payload);
    } else if (record.queue == snapshots_queue) {
      ByteReader in{record.payload};
      decode(in, snapshot.emplace());
    } else if (grown.empty() || grown.back() != record.queue) {
      grown.push_back(record.queue);
    }
  });
  for (const auto& [id, topic] : std::exchange(deleted_topics_, {}))
    drop_queues(storage_, id, topic);
  if (!end) return end.error();
  if (!replayed || (snapshot && !is_complete_)) {
    if (Status loaded = load(); !loaded) return loaded;
  }

  log_.clock().catch_up(storage_.bounds().time);
  commits_.appended(*end, /*awaited=*/true);
  log_.wake_when_committed(*end, std::move(grown));
  if (snapshot) snapshots_.release_when_safe(snapshot->floor, *end);
  return {};
}

Status StateReplayer::replay(std::string_view changes) {
  for (ByteReader in{changes}; !in.at_end();) {
    const Change change = Change::read(in);
    on_change_(change);
    if (change.table != decltype(State::deleted_topics)::number) continue;
    if (change.operation != Change::Operation::put) continue;
    auto& [id, topic] = deleted_topics_.emplace_back();
    ByteReader row{change.row};
    decode(row, id);
    decode(row, topic);
    if (!topic.is_sound()) deleted_topics_.pop_back();
  }
  return log_.replay(changes);
}

Status StateReplayer::truncate(Position end) {
  return cut_and_load(end, [&] { return storage_.truncate(end); });
}

Status StateReplayer::restart_at(Position start) {
  return cut_and_load(0, [&] { return storage_.restart_at(start); });
}

Status StateReplayer::cut_and_load(Position kept, FunctionRef<Status()> cut) {
  const Status outcome = snapshots_.forget_during([&] {
    commits_.rewind(kept);
    return cut();
  });
  // Even a cut that failed may have removed something.
  const Status loaded = load();
  return outcome ? loaded : outcome;
}

}  // namespace keel::broker
