#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <keel/result.hpp>
#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "broker/hosting/hosted_plugin.hpp"
#include "kernel/plugin_call.hpp"

namespace keel::broker {

/// The threads of one plugin that has a C table. A call that is slow, or never returns, holds no
/// lock and no other thread, so it affects only that plugin's users.
///
/// Threading: any thread.
class PluginWorkers : public std::enable_shared_from_this<PluginWorkers> {
 public:
  /// A plugin is stuck while one of its calls has lasted this long.
  static constexpr TimeMs longest_call_ms = 3'000;

  struct Job {
    /// Jobs on one of the plugin's objects run in order, one at a time.
    const void* object = nullptr;
    /// What the job is about, for the report if it gets stuck.
    std::string subject;
    /// It must make each call into the plugin inside a `WatchedCall`.
    std::function<void()> run;
    /// Runs once, on any thread. With an error, `run` has not started, or is still stuck. A job for
    /// `dispose` has none.
    std::function<void(Status)> done = {};
  };

  explicit PluginWorkers(HostedPlugin plugin);

  const HostedPlugin& plugin() const { return plugin_; }

  /// Fails with `internal` while the plugin is stuck or disabled.
  Status health() const;

  void run(Job job);

  /// For a job that frees something. It is never refused: while the plugin is stuck it waits, and
  /// once the threads have stopped it runs on the caller's, unless the plugin is still stuck.
  void dispose(Job job);

  /// Notes that this much time has passed. If a call turns out to be stuck, all jobs fail.
  void watch(TimeMs elapsed);

  /// Fails the waiting jobs, and all later ones. Once it returns, no `run` or `done` is running or
  /// will go on: a thread that is still inside the plugin never leaves its `WatchedCall`.
  void stop();

 private:
  friend class WatchedCall;
  friend class WatchedInlineWork;

  struct Thread {
    static constexpr std::uint64_t abandoned = ~std::uint64_t{1};

    /// Odd during a call.
    std::atomic<std::uint64_t> call_number = 0;
    std::atomic<const char*> function = "";

    // The mutex guards the rest.
    const void* object = nullptr;
    std::string subject;
    std::function<void(Status)> done;
    std::uint64_t watched_call = 0;
    TimeMs watched_ms = 0;
  };

  using Callbacks = std::vector<std::function<void(Status)>>;

  void work(std::list<Thread>::iterator self);

  // These need the mutex.
  std::deque<Job>::iterator next_job();
  Status refusal() const;
  void update_health(const Thread* stuck);
  void add_job(Job job);

  static inline constinit thread_local Thread* this_thread = nullptr;

  /// Constant, except that `stop` may drop its owner.
  HostedPlugin plugin_;
  /// Spares healthy callers the mutex.
  std::atomic<bool> is_healthy_ = true;

  mutable std::mutex mutex_;
  std::condition_variable job_added_;
  std::condition_variable thread_ended_;
  std::deque<Job> jobs_;
  /// Those of `dispose` that wait for the plugin to recover.
  std::deque<Job> disposals_;
  std::list<Thread> threads_;
  /// Other threads, while they are inside a plugin whose cost is bounded.
  std::list<Thread> inline_threads_;
  Status health_;
  bool is_stopped_ = false;
};

/// Surrounds a short stretch of calls on a thread that is not one of the plugin's. If the plugin
/// breaks its promise and hangs there, it is named, and no further thread is lost to it.
class WatchedInlineWork {
 public:
  WatchedInlineWork(PluginWorkers& workers, const char* function, const std::string& subject);
  WatchedInlineWork(const WatchedInlineWork&) = delete;
  WatchedInlineWork& operator=(const WatchedInlineWork&) = delete;
  ~WatchedInlineWork();

  /// These two take turns, and no lock. So one object can watch many stretches, one at a time.
  void pause() { count_step(); }
  void resume() { count_step(); }

 private:
  void count_step() {
    const std::uint64_t number = thread_->call_number.load(std::memory_order_relaxed);
    thread_->call_number.store(number + 1, std::memory_order_release);
  }

  PluginWorkers& workers_;
  std::list<PluginWorkers::Thread>::iterator thread_;
};

/// Surrounds one call into a plugin, so that a crash or a hang there can be named.
class WatchedCall {
 public:
  /// `call.function` must be a literal.
  [[gnu::always_inline]] explicit WatchedCall(const kernel::PluginCall& call) : scope_(call) {
    if (thread_ == nullptr) return;
    thread_->function.store(call.function.data(), std::memory_order_relaxed);
    number_ = thread_->call_number.load(std::memory_order_relaxed) + 1;
    thread_->call_number.store(number_, std::memory_order_release);
  }
  WatchedCall(const WatchedCall&) = delete;
  WatchedCall& operator=(const WatchedCall&) = delete;
  [[gnu::always_inline]] ~WatchedCall() {
    if (thread_ != nullptr && !thread_->call_number.compare_exchange_strong(number_, number_ + 1)) {
      wait_for_ever();
    }
  }

 private:
  /// The broker has stopped during the call, so all that the job refers to may be gone.
  [[noreturn]] static void wait_for_ever();
  kernel::PluginCallScope scope_;
  /// Null on a thread that is not one of the plugin's.
  PluginWorkers::Thread* thread_ = PluginWorkers::this_thread;
  std::uint64_t number_ = 0;
};

}  // namespace keel::broker
