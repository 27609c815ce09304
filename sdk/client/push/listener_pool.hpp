#pragma once

#include <list>
#include <mutex>
#include <thread>

#include "client/push/prefetcher.hpp"
#include "client/queue_reader.hpp"

namespace keel::client {

/// The threads that call the listener, and what they do when it fails.
class ListenerPool {
 public:
  ListenerPool(Session& session, Routes& routes, Prefetcher& prefetcher,
               const PushConsumerOptions& options, Listener listener);

  void start();
  /// Shut the prefetcher down first.
  void join();

  /// Whether the caller is one of them.
  bool is_own_thread() const;

 private:
  using Threads = std::list<std::jthread>;

  /// Needs the lock.
  void add_thread();
  void run(Threads::iterator self);
  bool retire(Threads::iterator self);
  void note_busy(std::int32_t change);

  /// Returns how many of the messages, from the first, are finished.
  std::size_t consume(std::vector<Received>& messages);
  bool hand_over_failed(const Received& message);

  Session& session_;
  QueueReader reader_;
  Prefetcher& prefetcher_;
  const PushConsumerOptions& options_;
  const Listener listener_;

  std::mutex mutex_;
  Threads threads_;
  /// Ended, but a thread cannot join itself.
  Threads retired_;
  std::int32_t busy_ = 0;
  bool is_joining_ = false;
};

}  // namespace keel::client
