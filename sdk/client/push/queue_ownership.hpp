#pragma once

#include <map>
#include <set>

#include "client/push/offset_store.hpp"
#include "client/push/prefetcher.hpp"

namespace keel::client {

/// The queues that this member of a consumer group owns. It acquires and releases them.
///
/// A member locks each of its queues at the broker, and unlocks one only after its listener has
/// finished there and it has committed. So the next owner starts exactly where it stopped. Unless
/// the consumer is orderly, the lock only avoids repeated messages, so neither member waits for it
/// longer than the handover timeout.
///
/// Threading: one caller at a time.
class QueueOwnership {
 public:
  QueueOwnership(Session& session, Routes& routes, QueueReader& reader, Prefetcher& prefetcher,
                 OffsetStore& offsets, const PushConsumerOptions& options);

  /// Says which queues there are when the consumer starts.
  void note_initial(const Route& route);

  /// Sets which queues of one topic this member should own.
  void want(const std::string& topic, const std::set<Queue>& queues);

  /// Does what is due, without waiting for the listener or for other members. Returns when to call
  /// again.
  Clock::time_point maintain();

  /// Once the listener has stopped: commits and unlocks every queue.
  Status release_all();

 private:
  struct Held {
    QueueOffset committed = 0;
    Clock::time_point locked_at = {};
    /// Set once it is being given up.
    std::optional<Clock::time_point> closed_at = {};
    /// Another member may have read further, so this queue's offset must not be committed.
    bool is_lost = false;
  };

  struct Locks {
    std::set<Queue> granted = {};
    std::set<Queue> refused = {};
  };

  void release_unwanted();
  void acquire_wanted();
  Status open(const Queue& queue, Clock::time_point locked_at);
  void renew_locks();
  Status commit(const std::set<Queue>& queues);
  Status abandon_deleted(const QueueOffsets& offsets);
  void report_wait(const Queue& queue);
  void drop(const std::set<Queue>& queues);
  std::set<Queue> held_queues() const;

  /// A broker that fails is reported, and its queues are in neither set.
  Locks ask_for_locks(RequestCode code, const std::set<Queue>& queues);

  Session& session_;
  Routes& routes_;
  QueueReader& reader_;
  Prefetcher& prefetcher_;
  OffsetStore& offsets_;
  const PushConsumerOptions& options_;

  std::set<Queue> initial_;
  /// The queues that this member should own, and since when it has waited for each.
  std::map<Queue, Clock::time_point> wanted_;
  std::map<Queue, Held> held_;
  Clock::time_point next_commit_;
  Clock::time_point next_renewal_;
};

}  // namespace keel::client
