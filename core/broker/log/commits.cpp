#include "broker/log/commits.hpp"

#include <future>
#include <utility>

namespace keel::broker {

Commits::Commits(Storage& storage, Replication& replication)
    : storage_(storage), replication_(replication), needs_sync_(storage.traits().needs_sync) {}

void Commits::appended(Position end, bool awaited) {
  if (!needs_sync_) {
    replication_.stored(end);
  } else if (awaited) {
    sync(end, nullptr);
  }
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
      suspend(synced.error());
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

void Commits::when_committed(Position end, Done done) {
  Status outcome;
  if (end > committed_.load()) {
    const std::scoped_lock lock{mutex_};
    if (end > committed_.load()) {
      if (accepting_) {
        waiting_.emplace(end, std::move(done));
        return;
      }
      outcome = accepting_;
    }
  }
  done(std::move(outcome));
}

void Commits::committed(Position end) {
  std::multimap<Position, Done> ready;
  {
    const std::scoped_lock lock{mutex_};
    if (end <= committed_.load()) return;
    committed_.store(end);
    while (!waiting_.empty() && waiting_.begin()->first <= end) {
      ready.insert(ready.end(), waiting_.extract(waiting_.begin()));
    }
  }
  for (const auto& [position, done] : ready) done({});
}

void Commits::suspend(const Error& reason) {
  std::multimap<Position, Done> failed;
  {
    const std::scoped_lock lock{mutex_};
    accepting_ = reason;
    failed.swap(waiting_);
  }
  for (const auto& [position, done] : failed) done(reason);
}

void Commits::resume() {
  const std::scoped_lock lock{mutex_};
  accepting_ = {};
}

void Commits::drain() {
  std::unique_lock lock{mutex_};
  sync_ended_.wait(lock, [&] { return syncs_under_way_ == 0; });
}

}  // namespace keel::broker
