#pragma once

#include <atomic>
#include <chrono>
#include <keel/function_ref.hpp>
#include <keel/host.hpp>
#include <keel/storage.hpp>
#include <mutex>
#include <shared_mutex>

#include "broker/log/commits.hpp"
#include "broker/log/long_polls.hpp"
#include "broker/log/scheduler.hpp"
#include "broker/log/writer.hpp"
#include "broker/log/yielding_mutex.hpp"

namespace keel::broker {

/// The log, and the state that it adds up to. One writer at a time; readers run beside it.
///
/// Threading: any thread. Locks nest in this order only: those of the scheduler's round,
/// Snapshots and NameSettingsTable; write; read; then those of other classes.
class BrokerLog {
 public:
  /// Keeps the state still while it lives. Do not write while holding one.
  class Reader {
   public:
    const State* operator->() const { return state_; }
    const State& operator*() const { return *state_; }

   private:
    friend class BrokerLog;
    Reader(const State& state, std::shared_mutex& mutex) : lock_(mutex), state_(&state) {}

    std::shared_lock<std::shared_mutex> lock_;
    const State* state_;
  };

  BrokerLog(Storage& storage, Commits& commits, LongPolls& long_polls, Scheduler& scheduler,
            Host host);

  /// Starts to accept writes. What `first` stages goes into the append that opens the epoch.
  Status open(Epoch epoch, FunctionRef<Status(Writer&)> first);
  void close();
  bool is_open() const { return commits_.leads(); }

  /// While it is closed: for a recovered state, and for changes and messages from another's log.
  void replace(State state);
  Status replay(std::string_view changes);
  void wake_when_committed(Position end, std::vector<QueueKey> grown);

  Reader read() const { return {writer_.state_, writer_.state_mutex_}; }

  /// Runs `work` as the only writer, so what it checks still holds when its changes land. Then
  /// flushes what it staged, or drops that if it failed. Fails at once while closed.
  Status write(FunctionRef<Status(Writer&)> work);

  /// For one step of long work: writes, and then lets those who have waited go first.
  Status write_step(FunctionRef<Status(Writer&)> work);

  /// Zero while nobody holds it.
  std::chrono::nanoseconds write_lock_held_for() const;

 private:
  Storage& storage_;
  Commits& commits_;
  LongPolls& long_polls_;
  Scheduler& scheduler_;
  Host host_;
  Counter lock_nanoseconds_;

  YieldingMutex write_mutex_;
  /// The clock's epoch while nobody writes.
  std::atomic<std::chrono::steady_clock::time_point> locked_at_;
  Writer writer_;
};

}  // namespace keel::broker
