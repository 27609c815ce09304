// An Executor for a transport that has no event loop of its own.
#pragma once

#include <condition_variable>
#include <keel/services/gateway.hpp>
#include <map>
#include <mutex>
#include <thread>

namespace keel {

class ThreadExecutor final : public Executor {
 public:
  ThreadExecutor() = default;
  ThreadExecutor(const ThreadExecutor&) = delete;
  ThreadExecutor& operator=(const ThreadExecutor&) = delete;
  ~ThreadExecutor() { stop(); }

  void post(Task task) override { post_after({}, std::move(task)); }

  void post_after(std::chrono::milliseconds delay, Task task) override {
    const std::scoped_lock lock{mutex_};
    if (is_stopped_) return;
    tasks_.emplace(Clock::now() + delay, std::move(task));
    changed_.notify_one();
  }

  Timer after(std::chrono::milliseconds delay, Task task) override {
    const auto pending = std::make_shared<Task>(std::move(task));
    post_after(delay, [pending] {
      if (const Task due = std::exchange(*pending, nullptr)) due();
    });
    return {pending.get(), [pending](void* /*task*/) { std::exchange(*pending, nullptr); }};
  }

  /// Ends the thread, and drops the tasks that have not run.
  void stop() {
    std::unique_lock lock{mutex_};
    is_stopped_ = true;
    changed_.notify_one();
    lock.unlock();
    if (thread_.joinable()) thread_.join();
    tasks_.clear();
  }

 private:
  using Clock = std::chrono::steady_clock;

  void run() {
    std::unique_lock lock{mutex_};
    while (!is_stopped_) {
      if (tasks_.empty()) {
        changed_.wait(lock);
      } else if (const Clock::time_point due = tasks_.begin()->first; due > Clock::now()) {
        changed_.wait_until(lock, due);
      } else {
        Task task = std::move(tasks_.extract(tasks_.begin()).mapped());
        lock.unlock();
        std::exchange(task, nullptr)();
        lock.lock();
      }
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::multimap<Clock::time_point, Task> tasks_;
  bool is_stopped_ = false;
  std::thread thread_{&ThreadExecutor::run, this};
};

}  // namespace keel
