#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <thread>

namespace keel::broker {

/// A mutex at which long work can give way. A plain one goes to whoever asks while it is free, so a
/// thread that takes it in a loop starves one that must first wake up. One that is always fair
/// would cost the senders a wake-up at every handover.
class YieldingMutex {
 public:
  void lock() {
    ++arrived_;
    mutex_.lock();
    ++admitted_;
  }
  void unlock() { mutex_.unlock(); }

  std::uint64_t waiting() const {
    const std::uint64_t admitted = admitted_;
    return arrived_ - admitted;
  }

  /// Without holding it: returns once it has been taken as often as threads wait for it now.
  void yield_to_waiters() const {
    for (const std::uint64_t arrived = arrived_; admitted_ < arrived;) {
      std::this_thread::sleep_for(std::chrono::microseconds{50});
    }
  }

 private:
  std::mutex mutex_;
  std::atomic<std::uint64_t> arrived_ = 0;
  std::atomic<std::uint64_t> admitted_ = 0;
};

}  // namespace keel::broker
