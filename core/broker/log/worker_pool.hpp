#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <keel/result.hpp>
#include <mutex>
#include <thread>
#include <vector>

namespace keel::broker {

/// A few threads for work that may wait for the disk or take long, which a network thread must not
/// do itself. A thread starts only when a task finds all the others busy.
///
/// Threading: any thread.
class WorkerPool {
 public:
  enum class Growth : std::uint8_t { none, for_long_waits };

  /// `name` is that of the threads, of at most 15 bytes.
  explicit WorkerPool(const char* name, Growth growth = Growth::none)
      : name_(name), growth_(growth) {}
  ~WorkerPool() { stop(); }

  /// Tasks start in order, but several run at once. After an error, `task` never runs.
  Status run(std::function<void()> task);

  /// Runs the tasks that have been accepted, and refuses all later ones.
  void stop();

  /// While it lives, the calling thread's pool, if it is one that grows, may start another thread
  /// in its place. So tasks that wait for something slow do not hold up the others.
  class LongWait {
   public:
    LongWait();
    ~LongWait();
    LongWait(const LongWait&) = delete;
    LongWait& operator=(const LongWait&) = delete;

    /// Fails if too many of the pool's threads wait like this already.
    Status admission() const;

   private:
    WorkerPool* pool_;
    bool is_admitted_ = true;
  };

 private:
  /// Call it with the mutex held.
  void start_thread_if_needed();
  void work();

  const char* name_;
  const Growth growth_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  std::vector<std::jthread> threads_;
  std::size_t idle_threads_ = 0;
  std::size_t long_waits_ = 0;
  bool is_stopping_ = false;
};

}  // namespace keel::broker
