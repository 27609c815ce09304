// Long polling: being woken when a read that found nothing is worth repeating.
#pragma once

#include <cstdint>
#include <functional>
#include <keel/types.hpp>

namespace keel {

/// What a read looked at, and when. Only the broker reads these fields.
struct WaitPoint {
  std::uint64_t subject = 0;
  std::uint64_t seen = 0;
  std::uint64_t line = 0;
  TimeMs alarm = 0;
};

using WaitId = std::uint64_t;

/// How long a transport holds a pull or pop whose result is deferred, even if it is no long poll.
inline constexpr TimeMs deferred_read_wait_ms = 2'000;

/// Threading: any thread.
class Waiting {
 public:
  /// Runs `wake` once, when anything has changed since that read: on any thread, with locks held,
  /// perhaps inside this call. It must neither block nor call the broker. Time limits are the
  /// transport's business.
  virtual WaitId wait(const WaitPoint& point, std::function<void()> wake) = 0;

  /// Call it whenever a wait is given up, even after `wake` has run, so that the next waiter gets
  /// its turn. `wake` does not run after it returns.
  virtual void cancel(const WaitPoint& point, WaitId wait) = 0;

 protected:
  ~Waiting() = default;
};

}  // namespace keel
