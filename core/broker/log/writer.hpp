#pragma once

#include <atomic>
#include <functional>
#include <keel/host.hpp>
#include <keel/memory.hpp>
#include <keel/storage.hpp>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "broker/log/archive_backlog.hpp"
#include "broker/log/encoded_message.hpp"
#include "broker/log/lite_indexer.hpp"
#include "broker/log/reader_ledger.hpp"
#include "broker/log/scheduler.hpp"
#include "broker/log/state_mutex.hpp"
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
  /// On the log clock.
  TimeMs now() const { return now_; }
  /// The same moment on the wall clock, for what users see.
  TimeMs wall_time() const { return store_time_; }

  template <typename T>
  void put(const T& table, const typename T::Key& key, const typename T::Value& value) {
    Change::write(changes_, table.number, Change::Operation::put, key, value);
    ledger_.note_change<T>(state_, key, &value);
  }

  template <typename T>
  void erase(const T& table, const typename T::Key& key) {
    Change::write(changes_, table.number, Change::Operation::erase, key);
    ledger_.note_change<T>(state_, key, nullptr);
  }
  /// Has the next flush count what retention has taken from the reader. Any change to one of the
  /// reader's rows does that too.
  void count_losses(GroupQueue reader) { ledger_.note(reader); }

  /// Adds to a counter, and returns its value with all that is staged.
  std::int64_t add_to(StateCounter counter, std::int64_t amount);

  /// Each stages one record, and borrows its argument until the next flush. A new message gets the
  /// store time.
  void add_message(QueueKey queue, EncodedMessage& message);
  /// These return its offset in the parked queue. A relocated message keeps its first time and
  /// position.
  QueueOffset add_parked(EncodedMessage& message);
  QueueOffset add_relocated(EncodedMessage& message);
  /// For snapshots: a record that changes nothing.
  void add_record(QueueKey queue, std::string_view payload);

  ParkedId next_parked_id() const;

  /// Fails if the state has used up its half of the memory budget. `what` continues "cannot ...".
  Status check_memory(std::string_view what) const;

  /// Asks for a round of the scheduler by then, once the changes that it must see have landed.
  void run_scheduler_by(TimeMs due) { scheduler_due_ = std::min(scheduler_due_, due); }

  /// It counts what a wrapping storage may add to each record.
  bool is_full() const {
    return draft_bytes_ + changes_.size() + (drafts_.size() * max_wrapper_bytes) >= enough_bytes;
  }

  /// Appends what is staged, and applies its changes. An error drops it all.
  Status flush();
  /// Also adds to `bytes` how much the log has grown by it.
  Status flush_counting(std::size_t& bytes) {
    const Position start = end_;
    Status flushed = flush();
    bytes += end_ - start;
    return flushed;
  }
  Status flush_if_full() { return is_full() ? flush() : Status{}; }

  /// Calls `change(key, value)` for each of the rows as they stand now, in as many appends as that
  /// takes. It holds the lock for all of them, so it is only for the test controls.
  Status revise(const auto& rows, const auto& change) {
    for (const auto& [key, value] : std::vector(rows.begin(), rows.end())) {
      change(key, value);
      if (Status flushed = flush_if_full(); !flushed) return flushed;
    }
    return {};
  }

  /// These add to counters, if the next flush succeeds.
  void after_flush(std::function<void()> count) { counts_.push_back(std::move(count)); }
  void count(const Counter& counter) {
    after_flush([counter] { counter.add(); });
  }

  /// Those of the last flush.
  std::span<const Placement> placements() const { return placements_; }

  /// The log's end.
  Position end() const { return end_; }

 private:
  friend class BrokerLog;

  Writer(Storage& storage, MemoryBudget& memory) : storage_(storage), memory_(memory) {}
  ~Writer() { memory_.release(charged_bytes_); }

  void stage(QueueKey queue, EncodedMessage& message);
  /// Call it with `state_mutex_` held, after the state has changed.
  void charge_state();
  Result<Position> append();
  void discard();

  Storage& storage_;
  const bool passes_crc_ = storage_.wants_payload_crc();
  MemoryBudget& memory_;
  std::size_t charged_bytes_ = 0;
  ArchiveBacklog archive_backlog_;
  State state_;
  /// Readers share it. A writer needs it only to apply changes, since nobody else makes any.
  mutable StateMutex state_mutex_;

  Epoch epoch_ = 0;
  TimeMs now_ = 0;
  TimeMs store_time_ = 0;
  Position end_ = 0;
  std::atomic<TimeMs> last_message_at_ = 0;

  std::vector<RecordDraft> drafts_;
  std::size_t draft_bytes_ = 0;
  std::string changes_;
  std::map<StateCounter, std::int64_t> counters_;
  std::vector<std::function<void()>> counts_;
  ReaderLedger ledger_{storage_};
  LiteIndexer lite_indexer_{storage_};
  QueueOffset parked_ = 0;
  bool may_use_reserve_ = true;
  std::vector<Placement> placements_;
  /// The queues given messages since BrokerLog::write began.
  std::vector<QueueKey> grown_;
  std::vector<QueueKey> grown_lite_topics_;
  TimeMs scheduler_due_ = never;
};

}  // namespace keel::broker
