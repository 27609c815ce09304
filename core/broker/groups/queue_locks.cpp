#include "broker/groups/queue_locks.hpp"

#include <algorithm>

#include "broker/state/errors.hpp"
#include "broker/state/names.hpp"

namespace keel::broker {
namespace {

/// Java renews a lock every 20 s, and trusts it for 30.
constexpr TimeMs lock_ms = 60'000;
constexpr std::size_t max_queues_per_request = 16'384;

/// The queues do not depend on each other, so a long list need not hold the write lock throughout.
Status write_in_steps(BrokerLog& log, std::span<const QueueName> queues,
                      FunctionRef<void(Writer&, QueueName)> change) {
  while (true) {
    const auto step = queues.first(std::min<std::size_t>(queues.size(), rows_per_step));
    queues = queues.subspan(step.size());
    const auto stage = [&](Writer& writer) {
      for (const QueueName queue : step) change(writer, queue);
      return Status{};
    };
    if (queues.empty()) return log.write(stage);
    if (Status written = log.write_step(stage); !written) return written;
  }
}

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
  const Status written = write_in_steps(log_, queues, [&](Writer& writer, QueueName queue) {
    const State& state = writer.state();
    const std::optional<QueueKey> key = state.find_queue(queue);
    const GroupQueue row{owner->id, key.value_or(0)};
    const QueueLock* lock = state.locks.find(row);
    held.push_back(state.has(row) && (lock == nullptr || lock->client_id == client_id ||
                                      lock->expires <= writer.now()));
    if (held.back()) writer.put(state.locks, row, {std::string{client_id}, writer.now() + lock_ms});
  });
  if (!written) return written.error();
  return held;
}

Status QueueLocks::unlock(std::string_view group, std::string_view client_id,
                          std::span<const QueueName> queues) {
  return write_in_steps(log_, queues, [&](Writer& writer, QueueName queue) {
    const State& state = writer.state();
    const std::optional<GroupQueue> row = state.find_reader(group, queue);
    const QueueLock* lock = row ? state.locks.find(*row) : nullptr;
    if (lock != nullptr && lock->client_id == client_id) writer.erase(state.locks, *row);
  });
}

}  // namespace keel::broker
