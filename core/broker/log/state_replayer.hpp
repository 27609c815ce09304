#pragma once

#include <functional>
#include <keel/storage.hpp>
#include <string_view>

#include "broker/log/broker_log.hpp"
#include "broker/log/commits.hpp"
#include "broker/log/snapshots.hpp"

namespace keel::broker {

/// Keeps the state in step with a log that somebody else has written: an earlier run, or a leader.
/// So a follower can serve reads, and can take over without a recovery.
///
/// Threading: one caller at a time, while the log is closed.
class StateReplayer {
 public:
  /// Hears of each copied change before the state does.
  using ChangeObserver = std::function<void(const Change&)>;
  /// Hears that the state has been replaced, and whether it is whole.
  using LoadObserver = std::function<void(const Status&)>;

  StateReplayer(Storage& storage, BrokerLog& log, Commits& commits, Snapshots& snapshots,
                ChangeObserver on_change, LoadObserver on_load);

  /// A log that holds no whole state yet is no error: it gives an empty one.
  Status load();

  /// See ReplicationListener.
  Status copy(std::string_view appends);
  Status truncate(Position end);
  Status restart_at(Position start);

 private:
  Status replay(std::string_view changes);
  Status cut_and_load(Position kept, FunctionRef<Status()> cut);

  Storage& storage_;
  BrokerLog& log_;
  Commits& commits_;
  Snapshots& snapshots_;
  ChangeObserver on_change_;
  LoadObserver on_load_;
  bool is_complete_ = false;
  /// Replayed, but the storage cannot drop their queues during an append.
  std::vector<std::pair<TopicId, DeletedTopic>> deleted_topics_;
};

}  // namespace keel::broker
