#pragma once

#include <keel/host.hpp>
#include <keel/storage.hpp>
#include <map>
#include <shared_mutex>
#include <span>
#include <string>
#include <vector>

#include "broker/log/append_buffer.hpp"
#include "broker/log/scheduler.hpp"
#include "broker/state/state.hpp"

namespace keel::broker {

/// Adds to the log. What is staged between two flushes becomes one append, kept whole or not at
/// all, and `state` shows a change only after its flush.
///
/// Threading: only inside BrokerLog::write, which admits one writer at a time.
class Writer {
 public:
  /// Past this, flush before staging more. It leaves room for the largest batch.
  static constexpr std::size_t enough_bytes = std::size_t{8} << 20;

  const State& state() const { return state_; }
  Epoch epoch() const { return epoch_; }
  TimeMs now() const { return now_; }

  template <typename T>
  void put(const T& table, const typename T::Key& key, const typename T::Value& value) {
    Change::write(changes_, table.number, Change::Operation::put, key, value);
  }

  template <typename T>
  void erase(const T& table, const typename T::Key& key) {
    Change::write(changes_, table.number, Change::Operation::erase, key);
  }

  /// Adds to a counter, and returns its value with all that is staged.
  std::int64_t add_to(StateCounter counter, std::int64_t amount);

  /// Each stages one record. A new message gets the store time.
  void add_message(QueueKey queue, Message message, AppendBuffer::Body body);
  /// These return its offset in the parked queue. A relocated one keeps its first time and
  /// position.
  QueueOffset add_parked(Message message, AppendBuffer::Body body);
  QueueOffset add_relocated(const Message& message);
  ParkedId next_parked_id() const;

  /// For snapshots: a record that changes nothing.
  void add_record(QueueKey queue, std::string_view payload) { buffer_.add_record(queue, payload); }

  /// Asks for a round of the scheduler by then, once the changes that it must see have landed.
  void run_scheduler_by(TimeMs due) { scheduler_due_ = std::min(scheduler_due_, due); }

  std::size_t staged_bytes() const { return buffer_.bytes() + changes_.size(); }

  /// Whether the disk is likely to take a flush with messages in it. It asks the file system.
  bool has_room_for(std::size_t more_bytes) const;

  /// Appends what is staged, and applies its changes. An error drops it all.
  Status flush();
  Status flush_if_full() { return staged_bytes() < enough_bytes ? Status{} : flush(); }

  /// Calls `change(key, value)` for each of the rows as they stand now, in as many appends as that
  /// takes.
  Status revise(const auto& rows, const auto& change) {
    for (const auto& [key, value] : std::vector(rows.begin(), rows.end())) {
      change(key, value);
      if (Status flushed = flush_if_full(); !flushed) return flushed;
    }
    return {};
  }

  /// Adds one to the counter, if the next flush succeeds.
  void count(const Counter& counter) { counts_.push_back(counter); }

  /// Those of the last flush.
  std::span<const Placement> placements() const { return placements_; }

  /// The log's end.
  Position end() const { return end_; }

 private:
  friend class BrokerLog;

  explicit Writer(Storage& storage) : storage_(storage) {}
  QueueOffset stage_parked(const Message& message, AppendBuffer::Body body);
  void discard();
  std::uint64_t pending_bytes() const;

  Storage& storage_;
  State state_;
  /// Readers share it. A writer needs it only to apply changes, since nobody else makes any.
  mutable std::shared_mutex state_mutex_;

  Epoch epoch_ = 0;
  TimeMs now_ = 0;
  /// Never goes back, even if the clock does, so that queues can be searched by time.
  TimeMs store_time_ = 0;
  Position end_ = 0;

  AppendBuffer buffer_;
  std::string changes_;
  std::map<StateCounter, std::int64_t> counters_;
  std::vector<Counter> counts_;
  QueueOffset parked_ = 0;
  bool may_use_reserve_ = true;
  std::vector<Placement> placements_;
  /// The queues given messages since BrokerLog::write began.
  std::vector<QueueKey> grown_;
  TimeMs scheduler_due_ = never;
};

}  // namespace keel::broker
