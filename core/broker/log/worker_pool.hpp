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
  /// `name` is that of the threads, of at most 15 bytes.
  explicit WorkerPool(const char* name) : name_(name) {}
  ~WorkerPool() { stop(); }

  /// Tasks start in order, but several run at once. After an error, `task` never runs.
  Status run(std::function<void()> task);

  /// Runs the tasks that have been accepted, and refuses all later ones.
  void stop();

 private:
  void work();

  const char* name_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  std::vector<std::jthread> threads_;
  std::size_t idle_threads_ = 0;
  bool is_stopping_ = false;
};

}  // namespace keel::broker
