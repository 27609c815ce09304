#pragma once

#include <atomic>
#include <chrono>
#include <keel/function_ref.hpp>
#include <keel/host.hpp>
#include <keel/storage.hpp>
#include <mutex>
#include <optional>
#include <shared_mutex>

#include "broker/log/commits.hpp"
#include "broker/log/log_clock.hpp"
#include "broker/log/long_polls.hpp"
#include "broker/log/scheduler.hpp"
#include "broker/log/writer.hpp"
#include "broker/log/yielding_mutex.hpp"

namespace keel::broker {

/// How many rows one step of long work may change, so that it holds the write lock for about a
/// millisecond at most.
inline constexpr int rows_per_step = 1'024;

/// The log, and the state that it adds up to. One writer at a time; readers run beside it.
///
/// The write lock only puts things in order. Its holder checks that what it prepared still holds,
/// appends, and applies rows. It calls no filter, reads no message and walks no table. A reader
/// delays the next change to the state, so the same goes for the read lock.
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
    Reader(const State& state, StateMutex& mutex) : lock_(mutex), state_(&state) {}

    std::shared_lock<StateMutex> lock_;
    const State* state_;
  };

  BrokerLog(Storage& storage, Commits& commits, LongPolls& long_polls, Scheduler& scheduler,
            MemoryBudget& memory, LogClock& clock, Host host);

  /// Starts to accept writes. What `first` stages goes into the append that opens the epoch.
  Status open(Epoch epoch, FunctionRef<Status(Writer&)> first);
  void close();
  bool is_open() const { return commits_.leads(); }

  /// While it is closed: for a recovered state, and for changes and messages from another's log.
  void replace(State state);
  Status replay(std::string_view changes);
  void wake_when_committed(Position end, std::vector<QueueKey> grown);

  /// Hears that a group's rows for a lite topic have changed or, with group 0, that a lite topic's
  /// new messages are committed. A key for the whole topic stands for all of its lite topics, and
  /// with group 0 says that the topic has been deleted.
  using LiteObserver = std::function<void(std::span<const GroupQueue>)>;
  /// Call it before anything is written.
  void watch_lite_topics(LiteObserver observer) { lite_observer_ = std::move(observer); }
  void notice_lite_topics(GroupQueue reader) const { lite_observer_({&reader, 1}); }

  Reader read() const { return {writer_.state_, writer_.state_mutex_}; }
  Epoch epoch() const { return commits_.epoch(); }
  /// Why sends and confirmed changes are refused now, if they are.
  Status admission() const { return commits_.admission(); }
  LogClock& clock() const { return clock_; }
  ArchiveBacklog& archive_backlog() { return writer_.archive_backlog_; }
  /// The storage's, with the room that is kept for the archive added to the reserve.
  std::optional<Space> space() const;

  /// A scheduler task: records a step of the wall clock even if nothing else is written.
  TimeMs watch_wall_clock(TimeMs now);

  /// Calls `visit(state, key, value)` for each row of a table of any size, until that returns
  /// `Visit::stop`. Writers get in between, so it may miss rows that come or go meanwhile.
  template <typename Table>
  void for_each_row(Table State::* table, const auto& visit) const {
    constexpr int rows_per_lock = 512;
    for (std::optional<typename Table::Key> next;;) {
      const Reader state = read();
      const Table& rows = (*state).*table;
      auto row = next ? rows.from(*next) : rows.begin();
      for (int left = rows_per_lock; row != rows.end() && left > 0; ++row, --left) {
        if (visit(*state, row->first, row->second) == Visit::stop) return;
      }
      if (row == rows.end()) return;
      next = row->first;
    }
  }

  /// Whether the disk is likely to take messages of this size. It asks the file system.
  bool has_room_for(std::size_t bytes) const;

  /// Runs `work` as the only writer, so what it checks still holds when its changes land. Then
  /// flushes what it staged, or drops that if it failed. Fails at once while closed.
  Status write(FunctionRef<Status(Writer&)> work);

  /// For one step of long work: writes, and then lets those who have waited go first.
  Status write_step(FunctionRef<Status(Writer&)> work);

  /// When a new message was last stored or parked, or else when it was opened. On the log clock.
  TimeMs last_message_at() const { return writer_.last_message_at_.load(); }

  /// Zero while nobody holds it.
  std::chrono::nanoseconds write_lock_held_for() const;

 private:
  void notice_when_committed(Position end, std::span<const QueueKey> lite_topics);

  Storage& storage_;
  Commits& commits_;
  LongPolls& long_polls_;
  Scheduler& scheduler_;
  LogClock& clock_;
  Host host_;
  LiteObserver lite_observer_;
  Counter lock_nanoseconds_;
  Counter long_holds_;

  YieldingMutex write_mutex_;
  /// The clock's epoch while nobody writes.
  std::atomic<std::chrono::steady_clock::time_point> locked_at_;
  Writer writer_;
};

}  // namespace keel::broker
