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

/// A lock that was taken with no user, as by an earlier release, goes by its client id alone.
bool is_lock_of(const QueueLock* lock, std::string_view client_id, std::string_view user) {
  return lock != nullptr && lock->client_id == client_id &&
         (lock->user == user || lock->user.empty() || user.empty());
}

}  // namespace

void QueueLocks::extend_all(Writer& writer) {
  // Even a lock that looks expired may have been renewed a moment ago, in an append that was lost.
  if (writer.state().locks.size() == 0) return;
  writer.put(writer.state().counters, StateCounter::locks_extended_until, writer.now() + lock_ms);
}

bool QueueLocks::is_held(const State& state, const QueueLock& lock, TimeMs now) {
  return now < std::max(lock.expires, state.counters.get(StateCounter::locks_extended_until));
}

bool QueueLocks::holds_any(const State& state, GroupId group, TimeMs now) {
  const auto locks = state.locks.between({group, 0}, {group + 1, 0});
  return std::any_of(locks.begin(), locks.end(),
                     [&](const auto& row) { return is_held(state, row.second, now); });
}

Result<QueueLocks::Taken> QueueLocks::take(std::string_view group, std::string_view client_id,
                                           std::span<const QueueName> queues,
                                           std::string_view user) {
  if (Status valid = check_client_id(client_id); !valid) return valid.error();
  if (queues.size() > max_queues_per_request) {
    return fail(Cause::limit_reached, "the request names {} queues. Lock at most {} at a time.",
                queues.size(), max_queues_per_request);
  }
  const Result<Group> owner = catalog_.use_group(group);
  if (!owner) return owner.error();

  const Status admission = commits_.admission();
  bool has_refused = false;
  Taken taken;
  const Status written = write_in_steps(log_, queues, [&](Writer& writer, QueueName queue) {
    const State& state = writer.state();
    const GroupQueue row{owner->id, state.find_queue(queue).value_or(0)};
    const QueueLock* lock = state.locks.find(row);
    const bool is_own = is_lock_of(lock, client_id, user);
    const bool is_free =
        state.has(row) && (lock == nullptr || is_own || !is_held(state, *lock, writer.now()));
    // A commit never ends inside an append, so one that has passed its start includes the grant.
    const Position granted_at = is_own ? lock->granted_at : writer.end();
    const bool is_renewal = is_free && is_own && granted_at < commits_.end();
    const bool holds = is_renewal || (is_free && admission.ok());
    has_refused |= is_free && !holds;
    taken.held.push_back(holds);
    taken.renewed.push_back(is_renewal);
    if (!holds) return;
    const std::string holder{is_own && user.empty() ? std::string_view{lock->user} : user};
    writer.put(state.locks, row,
               {std::string{client_id}, writer.now() + lock_ms, granted_at, holder});
  });
  if (!written) return written.error();
  if (has_refused && std::ranges::count(taken.held, true) == 0) return admission.error();
  return taken;
}

Result<std::vector<bool>> QueueLocks::lock(std::string_view group, std::string_view client_id,
                                           std::span<const QueueName> queues,
                                           std::string_view user) {
  Result<Taken> taken = take(group, client_id, queues, user);
  if (!taken) return taken.error();
  return std::move(taken->held);
}

void QueueLocks::lock_confirmed(std::string_view group, std::string_view client_id,
                                std::span<const QueueName> queues,
                                Done<Result<std::vector<bool>>> done, std::string_view user) {
  const Epoch epoch = commits_.epoch();
  Result<Taken> taken = take(group, client_id, queues, user);
  if (!taken) return done(taken.error());
  if (taken->held == taken->renewed) return done(std::move(taken->held));
  confirmations_.await(epoch, [this, epoch, locks = *std::move(taken),
                               done = std::move(done)](const Status& confirmed) {
    if (confirmed) return done(locks.held);
    const bool has_renewed =
        epoch == commits_.epoch() && std::ranges::count(locks.renewed, true) > 0;
    has_renewed ? done(locks.renewed) : done(confirmed.error());
  });
}

Status QueueLocks::unlock(std::string_view group, std::string_view client_id,
                          std::span<const QueueName> queues, std::string_view user) {
  return write_in_steps(log_, queues, [&](Writer& writer, QueueName queue) {
    const State& state = writer.state();
    const std::optional<GroupQueue> row = state.find_reader(group, queue);
    const QueueLock* lock = row ? state.locks.find(*row) : nullptr;
    if (row && is_lock_of(lock, client_id, user)) writer.erase(state.locks, *row);
  });
}

}  // namespace keel::broker
