#pragma once

#include <keel/storage.hpp>
#include <mutex>
#include <optional>
#include <set>
#include <unordered_map>

#include "broker/log/state.hpp"

namespace keel::broker {

/// Keeps consumers from skipping messages after a power cut shortened the log.
///
/// Say a consumer has read a queue up to 100, and the queue comes back with 90. New messages take
/// offsets 90 to 99 again, and the consumer, which asks for 100, would never see them. So each
/// group's first pull beyond the recovered end is sent back to it.
///
/// Threading: any thread.
class TailGuard {
 public:
  /// Call it after such a recovery, before the first send.
  void arm(const State& state, const Storage& storage);

  /// Where the group must go back to, if it must.
  std::optional<QueueOffset> check(GroupQueue reader, QueueOffset wanted, QueueBounds bounds);

 private:
  std::mutex mutex_;
  std::unordered_map<QueueKey, QueueOffset> recovered_ends_;
  GroupId last_old_group_ = 0;
  std::set<GroupQueue> caught_up_;
};

}  // namespace keel::broker
