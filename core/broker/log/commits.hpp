#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <keel/replication.hpp>
#include <keel/storage.hpp>
#include <map>
#include <mutex>

namespace keel::broker {

/// Follows appends through the flush mode and then replication, and knows how much of the log has
/// passed both. Only that part may be acknowledged or delivered.
///
/// Threading: any thread. Callbacks run with no lock held, perhaps inside the call.
class Commits {
 public:
  using Done = std::function<void(Status)>;

  Commits(Storage& storage, Replication& replication);

  Position end() const { return committed_.load(); }

  /// Takes the log up to `end` towards its commit. Under sync flush, an append that nobody waits
  /// for does not start a sync: it travels with the next one.
  void appended(Position end, bool awaited);

  /// Syncs up to `end` whatever the flush mode, and waits for that.
  Status sync_now(Position end);

  void when_committed(Position end, Done done);

  /// Syncs up to `end` whatever the flush mode, and then waits for its commit.
  void when_synced_and_committed(Position end, Done done);

  /// From the replication plugin.
  void committed(Position end);

  /// Fails whoever waits now, and whoever comes before `resume`.
  void suspend(const Error& reason);
  void resume();

  /// Returns once no sync will call back any more.
  void drain();

 private:
  /// `then` may be empty.
  void sync(Position end, Done then);

  Storage& storage_;
  Replication& replication_;
  const bool needs_sync_;
  std::atomic<Position> committed_ = 0;

  std::mutex mutex_;
  std::multimap<Position, Done> waiting_;
  Status accepting_;
  std::size_t syncs_under_way_ = 0;
  std::condition_variable sync_ended_;
};

}  // namespace keel::broker
