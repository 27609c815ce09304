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
/// Threading: any thread. Callbacks may run inside the call, and under the log's write lock.
class Commits {
 public:
  using Done = std::function<void(Status)>;

  /// The end of a leader's append. Under another epoch the same position may hold something else.
  struct Point {
    Epoch epoch = 0;
    Position end = 0;
  };

  Commits(Storage& storage, Replication& replication);

  Position end() const { return committed_.load(); }

  bool leads() const { return epoch_.load() != no_epoch; }
  /// How often the log has been cut short since the start.
  std::uint64_t truncations() const { return truncations_.load(); }
  Epoch epoch() const { return epoch_.load(); }
  static Error not_leading();

  /// Why a send should not be appended now, if there is a reason.
  Status admission() const;

  /// Takes the log up to `end` towards its commit. Under sync flush, an append that nobody waits
  /// for does not start a sync: it travels with the next one.
  void appended(Position end, bool awaited);

  /// Syncs up to `end` whatever the flush mode, and waits for that.
  Status sync_now(Position end);

  /// For a client's answer, which cannot wait for ever: it fails with `unconfirmed` once the
  /// replicas hold up commits, and with `unavailable` once the epoch is over.
  void when_confirmed(Point point, Done done);

  /// Waits for as long as that part of the log exists.
  void when_committed(Position end, Done done);

  /// Syncs up to `end` whatever the flush mode, and then waits for its commit.
  void when_synced_and_committed(Position end, Done done);

  /// From the replication plugin.
  void lead(Epoch epoch) { epoch_.store(epoch); }
  void follow();
  void committed(Position end);
  void admit(const Status& admission);

  /// Before the log is cut at `end`: forgets all that lies past it.
  void rewind(Position end);

  /// Returns once no sync will call back any more.
  void drain();

 private:
  using Waiting = std::multimap<Position, Done>;
  static constexpr Epoch no_epoch = 0;

  /// `then` may be empty.
  void sync(Position end, Done then);
  void fail_for_good(const Error& failure);
  /// Fails those who wait for more than `end`.
  void dismiss(Waiting& waiting, Position end, const Error& reason);

  Storage& storage_;
  Replication& replication_;
  const bool needs_sync_;
  std::atomic<Position> committed_ = 0;
  std::atomic<Epoch> epoch_ = no_epoch;
  std::atomic<std::uint64_t> truncations_ = 0;
  /// Spares each send the lock.
  std::atomic<bool> admits_ = true;

  mutable std::mutex mutex_;
  Waiting clients_;
  Waiting others_;
  Status admission_;
  Status storage_health_;
  std::size_t syncs_under_way_ = 0;
  std::condition_variable sync_ended_;
};

}  // namespace keel::broker
