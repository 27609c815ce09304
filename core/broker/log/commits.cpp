#include "broker/log/commits.hpp"

#include <algorithm>
#include <future>
#include <utility>

namespace keel::broker {
namespace {

Error unconfirmed(const Error& reason) {
  return {
      Cause::unconfirmed,
      "the change is stored but unconfirmed, so a failover can undo it. Repeat it. The cause: " +
          reason.message};
}

}  // namespace

Commits::Commits(Storage& storage, Replication& replication)
    : storage_(storage), replication_(replication), needs_sync_(storage.traits().needs_sync) {}

Error Commits::not_leading() {
  return {Cause::unavailable, "this broker does not accept writes now. Send to the master."};
}

Status Commits::admission() const {
  if (admits_.load()) return {};
  const std::scoped_lock lock{mutex_};
  return storage_health_ ? admission_ : storage_health_;
}

void Commits::appended(Position end, bool awaited) {
  if (!needs_sync_) {
    replication_.stored(end);
  } else if (awaited) {
    sync(end, nullptr);
  }
  replication_.appended();
}

void Commits::sync(Position end, Done then) {
  {
    const std::scoped_lock lock{mutex_};
    ++syncs_under_way_;
  }
  storage_.sync(end, [this, end, then = std::move(then)](const Status& synced) {
    if (synced) {
      replication_.stored(end);
    } else {
      fail_for_good(synced.error());
    }
    if (then) then(synced);
    const std::scoped_lock lock{mutex_};
    --syncs_under_way_;
    sync_ended_.notify_all();
  });
}

Status Commits::sync_now(Position end) {
  const auto outcome = std::make_shared<std::promise<Status>>();
  std::future<Status> ready = outcome->get_future();
  sync(end, [outcome](const Status& synced) { outcome->set_value(synced); });
  return ready.get();
}

void Commits::when_synced_and_committed(Position end, Done done) {
  sync(end, [this, end, done = std::move(done)](const Status& synced) {
    if (synced) {
      when_committed(end, done);
    } else {
      done(synced);
    }
  });
}

void Commits::when_confirmed(Point point, Done done) {
  // In this order, so that the position which was read belongs to the epoch.
  if (point.end <= committed_.load() && point.epoch == epoch_.load()) return done({});

  std::unique_lock lock{mutex_};
  Status outcome;
  if (const Position committed = committed_.load(); point.epoch != epoch_.load()) {
    outcome = not_leading();
  } else if (point.end > committed) {
    if (storage_health_ && admission_) {
      clients_.emplace(point.end, std::move(done));
      return;
    }
    outcome = storage_health_ ? unconfirmed(admission_.error()) : storage_health_.error();
  }
  lock.unlock();
  done(std::move(outcome));
}

void Commits::when_committed(Position end, Done done) {
  Status outcome;
  if (end > committed_.load()) {
    const std::scoped_lock lock{mutex_};
    if (end > committed_.load()) {
      if (storage_health_) {
        others_.emplace(end, std::move(done));
        return;
      }
      outcome = storage_health_;
    }
  }
  done(std::move(outcome));
}

void Commits::committed(Position end) {
  Waiting ready;
  {
    const std::scoped_lock lock{mutex_};
    if (end <= committed_.load()) return;
    committed_.store(end);
    for (Waiting* waiting : {&clients_, &others_}) {
      while (!waiting->empty() && waiting->begin()->first <= end) {
        ready.insert(ready.end(), waiting->extract(waiting->begin()));
      }
    }
  }
  for (const auto& [position, done] : ready) done({});
}

void Commits::follow() {
  epoch_.store(no_epoch);
  dismiss(clients_, 0, not_leading());
}

void Commits::admit(const Status& admission) {
  {
    const std::scoped_lock lock{mutex_};
    admission_ = admission;
    admits_.store(admission.ok() && storage_health_.ok());
  }
  if (!admission) dismiss(clients_, 0, unconfirmed(admission.error()));
}

void Commits::rewind(Position end) {
  drain();
  dismiss(others_, end, not_leading());
  const std::scoped_lock lock{mutex_};
  committed_.store(std::min(committed_.load(), end));
  ++truncations_;
}

void Commits::fail_for_good(const Error& failure) {
  {
    const std::scoped_lock lock{mutex_};
    storage_health_ = failure;
    admits_.store(false);
  }
  dismiss(clients_, 0, failure);
  dismiss(others_, 0, failure);
}

void Commits::dismiss(Waiting& waiting, Position end, const Error& reason) {
  Waiting dismissed;
  {
    const std::scoped_lock lock{mutex_};
    for (auto waiter = waiting.upper_bound(end); waiter != waiting.end();) {
      dismissed.insert(dismissed.end(), waiting.extract(waiter++));
    }
  }
  for (const auto& [position, done] : dismissed) done(reason);
}

void Commits::drain() {
  std::unique_lock lock{mutex_};
  sync_ended_.wait(lock, [&] { return syncs_under_way_ == 0; });
}

}  // namespace keel::broker
