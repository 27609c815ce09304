#include "broker/groups/queue_locks.hpp"

#include <algorithm>

#include "broker/state/errors.hpp"
#include "broker/state/names.hpp"

namespace keel::broker {
namespace {

/// Java renews a lock every 20 s, and trusts it for 30.
constexpr TimeMs lock_ms = 60'000;
constexpr std::size_t max_queues_per_request = 16'384;

}  // namespace

bool QueueLocks::holds_any(const State& state, GroupId group, TimeMs now) {
  const auto locks = state.locks.between({group, 0}, {group + 1, 0});
  return std::any_of(locks.begin(), locks.end(),
                     [&](const auto& row) { return row.second.expires > now; });
}

Result<std::vector<bool>> QueueLocks::lock(std::string_view group, std::string_view client_id,
                                           std::span<const QueueName> queues) {
  if (Status valid = check_client_id(client_id); !valid) return valid.error();
  if (queues.size() > max_queues_per_request) {
    return fail(Cause::limit_reached, "the request names {} queues. Lock at most {} at a time.",
                queues.size(), max_queues_per_request);
  }
  const Result<Group> owner = catalog_.use_group(group);
  if (!owner) return owner.error();

  std::vector<bool> held;
  const Status written = log_.write([&](Writer& writer) {
    const State& state = writer.state();
    for (const QueueName queue : queues) {
      const std::optional<QueueKey> key = state.find_queue(queue);
      const QueueLock* lock = key ? state.locks.find(GroupQueue{owner->id, *key}) : nullptr;
      const bool is_free =
          lock == nullptr || lock->client_id == client_id || lock->expires <= writer.now();
      held.push_back(key && is_free);
      if (!key || !is_free) continue;
      writer.put(state.locks, {owner->id, *key}, {std::string{client_id}, writer.now() + lock_ms});
    }
    return Status{};
  });
  if (!written) return written.error();
  return held;
}

Status QueueLocks::unlock(std::string_view group, std::string_view client_id,
                          std::span<const QueueName> queues) {
  return log_.write([&](Writer& writer) {
    const State& state = writer.state();
    const Group* owner = state.groups.find(group);
    for (const QueueName queue : queues) {
      const std::optional<QueueKey> key = state.find_queue(queue);
      if (owner == nullptr || !key) continue;
      const GroupQueue row{owner->id, *key};
      const QueueLock* lock = state.locks.find(row);
      if (lock != nullptr && lock->client_id == client_id) writer.erase(state.locks, row);
    }
    return Status{};
  });
}

}  // namespace keel::broker
