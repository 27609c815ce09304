#pragma once

#include <chrono>
#include <csignal>
#include <initializer_list>

namespace keel::cli {

/// Blocks signals until they are waited for. New threads inherit the mask, so create this before
/// any thread.
class HeldSignals {
 public:
  HeldSignals(std::initializer_list<int> signals) : held_(set_of(signals)) {
    pthread_sigmask(SIG_BLOCK, &held_, nullptr);
  }

  static void release(std::initializer_list<int> signals) {
    const sigset_t released = set_of(signals);
    pthread_sigmask(SIG_UNBLOCK, &released, nullptr);
  }

  int wait() const {
    int received = 0;
    sigwait(&held_, &received);
    return received;
  }

  /// Whether one comes within `time`.
  bool wait_for(std::chrono::nanoseconds time) const {
    constexpr std::chrono::seconds second{1};
    const timespec timeout{.tv_sec = time / second, .tv_nsec = (time % second).count()};
    return sigtimedwait(&held_, nullptr, &timeout) > 0;
  }

 private:
  static sigset_t set_of(std::initializer_list<int> signals) {
    sigset_t set;
    sigemptyset(&set);
    for (const int signal : signals) sigaddset(&set, signal);
    return set;
  }

  sigset_t held_;
};

}  // namespace keel::cli
