// Rebuilds the broker's state from the log.
#pragma once

#include <keel/storage.hpp>
#include <tuple>

#include "broker/state/state.hpp"

namespace keel::broker {

/// The record that completes a snapshot.
struct SnapshotEnd {
  /// Replaying the changes from this offset on gives the whole state.
  QueueOffset replay_from = 0;
  /// The state needs nothing below this position.
  Position floor = 0;

  static auto fields(auto& s) { return std::tie(s.replay_from, s.floor); }
};

/// All zeros if there is none.
Result<SnapshotEnd> last_snapshot(const Storage& storage);

/// Replays the last complete snapshot and all that follows it, and then tells the storage where
/// its emptied queues continue. No writer may be running. Fails with `not_found` if the log starts
/// too late to hold a whole state.
Result<State> recover(Storage& storage);

/// After a repair, the last snapshot may lack parts that earlier changes still hold. This makes
/// `recover` replay all that the log has, and take that for the whole state.
Status invalidate_snapshots(Storage& storage);

/// The storage need not remember this, so it is repeated by recovery, and on each replica.
void drop_queues(Storage& storage, TopicId id, const DeletedTopic& topic);

}  // namespace keel::broker
