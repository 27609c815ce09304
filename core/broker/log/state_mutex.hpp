#pragma once

#include <atomic>
#include <cassert>
#include <shared_mutex>

namespace keel::broker {

/// A shared mutex at which a waiting writer goes before new readers. The standard one prefers
/// readers, so a thread that reads in a loop could hold up every append.
///
/// Threading: one writer at a time. A thread that holds it shared must not take it again.
class StateMutex {
 public:
  void lock() {
    if (mutex_.try_lock()) return;
    has_waiting_writer_.store(true);
    mutex_.lock();
    has_waiting_writer_.store(false);
    has_waiting_writer_.notify_all();
  }

  void unlock() { mutex_.unlock(); }

  void lock_shared() {
    note_shared(true);
    if (has_waiting_writer_.load()) has_waiting_writer_.wait(true);
    mutex_.lock_shared();
  }

  void unlock_shared() {
    note_shared(false);
    mutex_.unlock_shared();
  }

 private:
  /// Taking it twice deadlocks only if a writer comes in between, so the sanitized build checks.
  static void note_shared([[maybe_unused]] bool is_held) {
#ifdef _GLIBCXX_ASSERTIONS
    thread_local bool was_held = false;
    assert(was_held != is_held);
    was_held = is_held;
#endif
  }

  std::shared_mutex mutex_;
  std::atomic<bool> has_waiting_writer_ = false;
};

}  // namespace keel::broker
