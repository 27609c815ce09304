#include "client/push/queue_ownership.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <keel/names.hpp>
#include <ranges>

#include "client/queue_json.hpp"

namespace keel::client {
namespace {

// A broker keeps a lock for 60 s.
constexpr std::chrono::seconds lock_renewal_period{10};
constexpr std::chrono::seconds lock_validity{30};
constexpr Duration handover_poll{100};
constexpr std::chrono::seconds quiet_wait_for_lock{5};

}  // namespace

QueueOwnership::QueueOwnership(Session& session, Routes& routes, QueueReader& reader,
                               Prefetcher& prefetcher, OffsetStore& offsets,
                               const PushConsumerOptions& options)
    : session_(session),
      routes_(routes),
      reader_(reader),
      prefetcher_(prefetcher),
      offsets_(offsets),
      options_(options) {}

void QueueOwnership::note_initial(const Route& route) {
  initial_.insert(route.readable.begin(), route.readable.end());
}

void QueueOwnership::want(const std::string& topic, const std::set<Queue>& queues) {
  std::erase_if(wanted_, [&](const auto& entry) {
    return entry.first.topic == topic && !queues.contains(entry.first);
  });
  for (const Queue& queue : queues) wanted_.emplace(queue, Clock::now());
}

Clock::time_point QueueOwnership::maintain() {
  if (Clock::now() >= next_renewal_) {
    next_renewal_ = Clock::now() + lock_renewal_period;
    renew_locks();
  }
  release_unwanted();
  acquire_wanted();
  if (Clock::now() >= next_commit_) {
    next_commit_ = Clock::now() + options_.flow.commit_interval;
    if (const Status committed = commit(held_queues()); !committed) {
      session_.report(committed.error());
    }
  }
  const bool is_settled = std::ranges::equal(std::views::keys(wanted_), std::views::keys(held_)) &&
                          std::ranges::none_of(held_, [](const auto& held) {
                            return held.second.closed_at.has_value();
                          });
  const Clock::time_point due = std::min(next_commit_, next_renewal_);
  return is_settled ? due : std::min(due, Clock::now() + handover_poll);
}

void QueueOwnership::release_unwanted() {
  std::set<Queue> ready;
  std::set<Queue> overdue;
  for (auto& [queue, held] : held_) {
    if (wanted_.contains(queue) && !held.closed_at && !held.is_lost) continue;
    const bool is_idle = prefetcher_.close(queue);
    held.closed_at = held.closed_at.value_or(Clock::now());
    const bool is_overdue = Clock::now() - *held.closed_at >= options_.handover_timeout;
    if (!is_idle && (options_.orderly || !is_overdue)) continue;
    ready.insert(queue);
    if (is_overdue) overdue.insert(queue);
  }
  const Status committed = commit(ready);
  if (!committed) session_.report(committed.error());
  drop(committed ? ready : overdue);
}

void QueueOwnership::acquire_wanted() {
  std::set<Queue> missing;
  for (const auto& [queue, since] : wanted_) {
    if (!held_.contains(queue)) missing.insert(queue);
  }
  const Clock::time_point asked = Clock::now();
  const auto [locked, refused] = ask_for_locks(RequestCode::lock_queues, missing);
  std::set<Queue> unopened;
  std::set<std::string> failing_brokers;
  for (const Queue& queue : missing) {
    const bool has_waited_enough =
        !options_.orderly && asked - wanted_.at(queue) >= options_.handover_timeout;
    if (!locked.contains(queue) && !has_waited_enough) {
      if (refused.contains(queue)) report_wait(queue);
      continue;
    }
    if (!failing_brokers.contains(queue.broker)) {
      const Status opened = open(queue, asked);
      if (opened) continue;
      session_.report(opened.error());
      failing_brokers.insert(queue.broker);
    }
    if (locked.contains(queue)) unopened.insert(queue);
  }
  ask_for_locks(RequestCode::unlock_queues, unopened);
}

void QueueOwnership::report_wait(const Queue& queue) {
  if (Clock::now() - wanted_.at(queue) < quiet_wait_for_lock) return;
  session_.report({Cause::unavailable,
                   fmt::format("waiting for another member of group \"{}\" to unlock queues of "
                               "topic \"{}\". If it has crashed, that takes up to 60 s.",
                               options_.group, queue.topic)});
}

Status QueueOwnership::open(const Queue& queue, Clock::time_point locked_at) {
  const Result<std::optional<QueueOffset>> stored = offsets_.find(queue);
  if (!stored) return stored.error();
  QueueOffset start = stored->value_or(0);
  if (!stored->has_value()) {
    const bool is_all_new = queue.topic.starts_with(retry_prefix) ||
                            (options_.start.kind == Start::Kind::last && !initial_.contains(queue));
    const Result<QueueOffset> found =
        reader_.find(queue, is_all_new ? Start::first() : options_.start);
    if (!found) return found.error();
    start = *found;
    // Otherwise the queue's next owner would choose a later start, and skip messages.
    if (Status pinned = offsets_.store({{queue, start}}); !pinned) return pinned;
  }
  held_[queue] = {.committed = start, .locked_at = locked_at};
  prefetcher_.open(queue, start, locked_at + lock_validity);
  return {};
}

void QueueOwnership::renew_locks() {
  const Clock::time_point asked = Clock::now();
  const std::set<Queue> locked = ask_for_locks(RequestCode::lock_queues, held_queues()).granted;
  if (!options_.orderly) return;
  for (auto& [queue, held] : held_) {
    // After a lapse, another member may have had the queue in between.
    held.is_lost =
        held.is_lost || (!options_.broadcasting && asked - held.locked_at >= lock_validity);
    if (held.is_lost || !locked.contains(queue)) continue;
    held.locked_at = asked;
    prefetcher_.extend_lock(queue, asked + lock_validity);
  }
}

Status QueueOwnership::commit(const std::set<Queue>& queues) {
  if (queues.empty()) return {};
  QueueOffsets offsets;
  for (const QueueProgress& progress : prefetcher_.progress()) {
    const Held& held = held_.at(progress.queue);
    // A broker that crashed may have lost an earlier commit, so even an unchanged one is repeated.
    const bool is_needed = !options_.broadcasting || held.committed != progress.first_unfinished;
    if (queues.contains(progress.queue) && !held.is_lost && is_needed) {
      offsets[progress.queue] = progress.first_unfinished;
    }
  }
  Status stored = offsets.empty() ? Status{} : offsets_.store(offsets);
  if (!stored && stored.error().cause == Cause::no_such_topic) return abandon_deleted(offsets);
  if (!stored) return stored;
  for (const auto& [queue, next] : offsets) held_.at(queue).committed = next;
  return {};
}

/// Marks the queues of deleted topics as lost. A repeated commit could reach a new topic of the
/// same name, and skip its messages.
Status QueueOwnership::abandon_deleted(const QueueOffsets& offsets) {
  Status outcome;
  for (const auto& [queue, next] : offsets) {
    const Status stored = offsets_.store({{queue, next}});
    held_.at(queue).is_lost = !stored && stored.error().cause == Cause::no_such_topic;
    if (!held_.at(queue).is_lost) outcome = all_of({outcome, stored});
  }
  return outcome;
}

void QueueOwnership::drop(const std::set<Queue>& queues) {
  for (const Queue& queue : queues) {
    prefetcher_.close(queue);
    prefetcher_.forget(queue);
    held_.erase(queue);
    if (wanted_.contains(queue)) wanted_[queue] = Clock::now();
  }
  ask_for_locks(RequestCode::unlock_queues, queues);
}

Status QueueOwnership::release_all() {
  const std::set<Queue> queues = held_queues();
  Status committed = commit(queues);
  wanted_.clear();
  drop(queues);
  return committed;
}

std::set<Queue> QueueOwnership::held_queues() const {
  const auto queues = std::views::keys(held_);
  return {queues.begin(), queues.end()};
}

QueueOwnership::Locks QueueOwnership::ask_for_locks(RequestCode code,
                                                    const std::set<Queue>& queues) {
  if (options_.broadcasting) return {.granted = queues};
  std::map<std::string, std::vector<Queue>> by_address;
  for (const Queue& queue : queues) {
    const Result<std::string> address = routes_.address_of(queue, Replica::master);
    address ? by_address[*address].push_back(queue) : session_.report(address.error());
  }
  const auto read = [code](const Command& reply) {
    const bool is_unlocked = code == RequestCode::unlock_queues && read_status(reply);
    return is_unlocked ? JsonDocument::parse("{}") : read_body(reply);
  };
  // A broker takes only so many at a time, and holds its write lock for all of them.
  constexpr std::size_t queues_per_request = 1'024;
  std::vector<std::pair<std::span<const Queue>, std::future<Result<JsonDocument>>>> answers;
  for (const auto& [address, queues_there] : by_address) {
    for (std::span<const Queue> rest = queues_there; !rest.empty();) {
      const auto some = rest.first(std::min(rest.size(), queues_per_request));
      rest = rest.subspan(some.size());
      requests::LockQueues request{
          .group = options_.group, .client_id = session_.client_id(), .code = code};
      std::ranges::transform(some, std::back_inserter(request.queues), to_wire);
      answers.emplace_back(some, session_.begin(address, request, read));
    }
  }

  Locks locks;
  for (auto& [asked, future] : answers) {
    const Result<JsonDocument> answer = future.get();
    if (!answer) {
      session_.report(answer.error());
      continue;
    }
    const auto reply = remoting::from_json<requests::LockQueues::Reply>(answer->root());
    for (const requests::MessageQueue& queue : reply.granted)
      locks.granted.insert(from_wire(queue));
    for (const Queue& queue : asked) {
      if (!locks.granted.contains(queue)) locks.refused.insert(queue);
    }
  }
  return locks;
}

}  // namespace keel::client
