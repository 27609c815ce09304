// What the parts of one replica share.
#pragma once

#include <atomic>
#include <condition_variable>
#include <future>
#include <keel/host.hpp>
#include <keel/replication.hpp>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <utility>

#include <algorithm>
#include <deque>
#include "common/call_meter.hpp"
#include "common/link_security.hpp"
#include "common/quorum.hpp"

namespace keel::replication {

/// A sleep that another thread can end early. A `notify` that comes before the sleep ends it too.
class WakeSignal {
 public:
  void notify() {
    const std::scoped_lock lock{mutex_};
    is_notified_ = true;
    notified_.notify_one();
  }

  void wait_for(const std::stop_token& stop, Duration time) {
    std::unique_lock lock{mutex_};
    notified_.wait_for(lock, stop, time, [&] { return std::exchange(is_notified_, false); });
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any notified_;
  bool is_notified_ = false;
};

/// Logs and counts the failures of an operation that is retried. A line that is among the last
/// few is not logged again.
///
/// Threading: any thread.
class RetryLog {
 public:
  explicit RetryLog(Host host) : host_(host) {}

  void add(const std::string& line) {
    meter_.add_error();
    const std::scoped_lock lock{mutex_};
    if (std::ranges::count(recent_, line) > 0) return;
    host_.warn(line);
    recent_.push_back(line);
    if (recent_.size() > max_recent) recent_.pop_front();
  }

  void clear() {
    const std::scoped_lock lock{mutex_};
    recent_.clear();
  }

 private:
  static constexpr std::size_t max_recent = 8;

  Host host_;
  const CallMeter meter_{host_};
  std::mutex mutex_;
  std::deque<std::string> recent_;
};

/// A value that one thread sets and others read.
template <typename T>
class Latest {
 public:
  void set(T value) {
    const std::scoped_lock lock{mutex_};
    value_ = std::move(value);
  }

  T get() const {
    const std::scoped_lock lock{mutex_};
    return value_;
  }

 private:
  mutable std::mutex mutex_;
  T value_;
};

/// How a replica comes to lead.
enum class Leaders : std::uint8_t { named, elected };

struct ReplicaContext {
  Host host;
  Storage& storage;
  ReplicationListener& broker;
  const std::string group;
  const Member self;
  const QuorumRules rules;
  const Leaders leaders;
  const LinkSecurity link_security;

  /// Below this position, this replica's log is as durable as its flush mode requires.
  std::atomic<Position> stored = 0;
  /// How much is committed, as far as this replica knows.
  std::atomic<Position> committed = 0;
  /// Wakes the plugin's own thread when the in-sync set should change, or the leader has gone.
  WakeSignal role_check = {};
  /// As in ReplicaState.
  std::atomic<bool> has_caught_up = false;
  Latest<std::string> problem = {};

  Status sync(Position end) const {
    const auto outcome = std::make_shared<std::promise<Status>>();
    std::future<Status> ready = outcome->get_future();
    storage.sync(end, [outcome](const Status& synced) { outcome->set_value(synced); });
    return ready.get();
  }

  /// Returns an empty memo if the log holds no whole state.
  Result<Memo> memo() const { return Memo::decode(broker.memo().value_or("")); }
};

inline void raise_to(std::atomic<Position>& position, Position end) {
  for (Position seen = position.load(); seen < end && !position.compare_exchange_weak(seen, end);) {
  }
}

}  // namespace keel::replication
