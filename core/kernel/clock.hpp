#pragma once

#include <chrono>
#include <keel/types.hpp>

namespace keel::kernel {

/// Threading: any thread.
class Clock {
 public:
  virtual ~Clock() = default;
  /// The wall clock.
  virtual TimeMs now_ms() const = 0;
  /// What the wall clock would show if nobody had set it since this clock was made.
  virtual TimeMs steady_ms() const = 0;
};

class SystemClock final : public Clock {
 public:
  TimeMs now_ms() const override { return wall() / std::chrono::milliseconds{1}; }
  TimeMs steady_ms() const override { return (steady() + origin_) / std::chrono::milliseconds{1}; }

 private:
  static std::chrono::nanoseconds wall() {
    return std::chrono::system_clock::now().time_since_epoch();
  }
  static std::chrono::nanoseconds steady() {
    return std::chrono::steady_clock::now().time_since_epoch();
  }

  /// It is kept in nanoseconds, so that both clocks turn to the next millisecond together.
  std::chrono::nanoseconds origin_ = wall() - steady();
};

}  // namespace keel::kernel
