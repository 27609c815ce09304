#pragma once

#include <chrono>
#include <functional>
#include <keel/result.hpp>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace keel::kernel {

/// Tells whether any of a node's threads or locks is stuck. It has no thread of its own, and looks
/// only when it is asked.
///
/// Threading: any thread.
class Watchdog {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::seconds limit{10};

  explicit Watchdog(std::function<Clock::time_point()> now = Clock::now) : now_(std::move(now)) {}

  /// Watches something that can say how long it has been stuck, until the result is destroyed.
  /// `name` starts a sentence, as in "the write lock".
  [[nodiscard]] std::shared_ptr<void> watch(std::string name,
                                            std::function<Clock::duration()> stuck_for);

  /// Watches a thread that calls the returned heartbeat, until that is destroyed.
  [[nodiscard]] std::function<void()> watch_thread(std::string name);

  /// Fails if anything has been stuck for `limit`, and names each such thing.
  Status check() const;

 private:
  struct Watched {
    std::string name;
    std::function<Clock::duration()> stuck_for;
  };

  const std::function<Clock::time_point()> now_;
  mutable std::mutex mutex_;
  std::vector<std::weak_ptr<Watched>> watched_;
};

}  // namespace keel::kernel
