#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "broker/consume/selection.hpp"
#include "broker/log/long_polls.hpp"
#include "broker/log/worker_pool.hpp"
#include "broker/state/rows.hpp"

namespace keel::broker {

struct ScanRequest {
  GroupQueue reader;
  QueueOffset from = 0;
  /// It must be compiled; see `Scanner::await_compiled`.
  SharedFilter filter = {};
  /// False on a thread that may wait for the disk and for plugins.
  bool may_defer = false;
  std::size_t max_scanned = max_scanned_entries;
};

struct ScanResult {
  QueueOffset next = 0;
  /// Set if a worker has taken over. Drop what `take` was given, and scan again from `next` after
  /// this.
  std::optional<WaitPoint> deferred = {};
  /// The worker was busy with this stretch already, for an earlier request.
  bool joins_another = false;
};

/// Reads and filters queues for pulls and pops, without ever holding up a network thread.
///
/// Messages that are not in memory are read ahead by a worker. A filter that is slow, or whose cost
/// is not bounded, runs on its plugin's threads, and leaves the offsets that it selected here. In
/// both cases the request waits as a long poll does, and finds the work done when it comes again.
///
/// Threading: any thread.
class Scanner {
 public:
  Scanner(const MessageReader& messages, LongPolls& long_polls, Host host);

  /// Gives nothing once the filter can be used, or else what to wait for.
  Result<std::optional<WaitPoint>> await_compiled(const SharedFilter& filter, bool may_defer);

  /// Passes the matching messages to `take`, until the budget is spent or `take` declines one. It
  /// stops before a message that it cannot read or judge, and fails only if that is the first.
  Result<ScanResult> scan(const ScanRequest& request, ReadBudget& budget, MessageTaker take);

  /// A scheduler task: drops the results that nobody has come back for.
  TimeMs prune(TimeMs now);

  void stop() { fetchers_.stop(); }

 private:
  struct Key {
    GroupQueue reader;
    QueueOffset from = 0;
    const CompiledFilter* filter = nullptr;
    /// A result does not outlast a truncation of the log.
    std::uint64_t truncations = 0;

    auto operator<=>(const Key&) const = default;
  };

  /// The work that a worker does, or has done, for the requests with one key.
  struct Task {
    /// Keeps the address in the key from being used again.
    SharedFilter filter;
    LongPolls::Subject subject = 0;
    /// How many have found it under way. It is kept until as many have come back for it.
    int requests = 0;
    /// Zero while it is under way.
    TimeMs finished_at = 0;
    /// Null if the worker only brought the messages into memory.
    std::shared_ptr<const Selection> selection = {};
  };

  Key key_of(const ScanRequest& request) const;

  Result<ScanResult> scan_blocking(const ScanRequest& request, ReadBudget& budget,
                                   MessageTaker take);
  Result<ScanResult> scan_inline(const ScanRequest& request, bool was_fetched, ReadBudget& budget,
                                 MessageTaker take);
  Result<ScanResult> resume(const ScanRequest& request, const Task& task, ReadBudget& budget,
                            MessageTaker take);
  ReadEnd deliver(const ScanRequest& request, const Selection& selection, ReadBudget& budget,
                  MessageTaker take) const;

  Result<ScanResult> defer_to_fetcher(const ScanRequest& request);
  /// Brings the next messages into memory, and then calls `done`, on a worker.
  void fetch(const ScanRequest& request, const std::function<void(const Status&)>& done);
  /// Whether the request must leave it to a fetcher even to read a message a second time.
  bool is_from_archive(const ScanRequest& request) const;
  Result<ScanResult> defer_to_plugin(const ScanRequest& request, const ReadBudget& budget);
  void select_on_worker(const ScanRequest& request, const ReadBudget& budget,
                        std::function<void(std::shared_ptr<const Selection>)> done) const;

  /// Gives the finished task. If there is one under way, it sets `wait` instead.
  std::optional<Task> find_task(const Key& key, std::optional<WaitPoint>& wait);
  /// Lists the task and calls `start`, unless it is listed already.
  Result<ScanResult> start_task(const ScanRequest& request, FunctionRef<void(const Key&)> start);
  void finish_task(const Key& key, std::shared_ptr<const Selection> selection);

  const MessageReader& messages_;
  LongPolls& long_polls_;
  Host host_;
  const Counter cold_reads_;

  std::mutex mutex_;
  std::map<Key, Task> tasks_;
  /// Spares a scan the mutex while there are no tasks.
  std::atomic<bool> has_tasks_ = false;
  std::uint32_t tasks_started_ = 0;
  TimeMs last_prune_ = 0;

  WorkerPool fetchers_{"keel-fetch"};
};

}  // namespace keel::broker
