// Group commit: one thread that does nothing but sync the log, for all who wait at that moment.
#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <keel/host.hpp>
#include <keel/result.hpp>
#include <keel/types.hpp>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "commitlog/store_folder.hpp"
#include "commitlog/sync_marker.hpp"

namespace keel::storage {

/// Ownership: destroying it syncs what is left, answers all who wait, and marks the stop as clean.
/// Threading: any thread.
/// Failure: the kernel may drop the pages that a sync failed to write, and report success the next
/// time. So the first failure is final.
class Syncer {
 public:
  /// The log is synced up to `end`. What is written later waits for `interval` at most.
  Syncer(Host host, const NumberedFiles& segments, SyncMarker marker, Position end,
         std::chrono::milliseconds interval);
  Syncer(const Syncer&) = delete;
  Syncer& operator=(const Syncer&) = delete;
  ~Syncer();

  /// The log now reaches `end`, in the segment that starts at `segment`.
  void note_written(Position segment, Position end);

  /// See Storage::sync.
  void sync(Position end, std::function<void(Status)> done);
  Status sync_and_wait(Position end);

  /// Syncs all that was written, then durably takes `end` for the log's end. Not beside a write.
  Status move_end(Position end);

  /// Durably notes that the log may start as late as `start`.
  Status move_start(Position start);

  /// Makes every later sync fail, because the file can no longer be trusted.
  void fail(const Error& error);
  Status health() const;

  std::uint64_t unsynced_bytes() const {
    const std::scoped_lock lock{mutex_};
    return written_ - std::min(written_, synced_);
  }

 private:
  struct Waiter {
    Position end;
    std::function<void(Status)> done;
  };

  /// What one sync covers.
  struct Dirty {
    std::vector<Position> segments;
    Position start;
    Position end;
  };

  void run();
  void sync_once(std::unique_lock<std::mutex>& lock);
  Status sync_segments(const Dirty& dirty);
  Status sync_with_retries(const Dirty& dirty);
  Status health_locked() const { return failure_ ? Status(*failure_) : Status(); }

  const Host host_;
  const NumberedFiles& segments_;
  const std::chrono::milliseconds interval_;
  const Counter syncs_ = host_.counter("syncs", "Times that the log was synced to the disk.");
  const Counter sync_time_ = host_.counter("sync_nanoseconds", "Time that the log's syncs took.");

  /// Guards the next two, from the start of a sync until it is marked. Taken before `mutex_`.
  std::mutex marking_;
  SyncMarker marker_;
  /// The newest segment whose name is known to be durable.
  std::optional<Position> listed_segment_;

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  Position written_;
  Position synced_;
  std::vector<Position> dirty_segments_;
  std::vector<Waiter> waiters_;
  std::optional<Error> failure_;
  /// Nothing was written for a whole interval. Only then does a write have to wake the thread.
  bool is_idle_ = false;
  bool stopping_ = false;

  std::thread thread_;
};

}  // namespace keel::storage
