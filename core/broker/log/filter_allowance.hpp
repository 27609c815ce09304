#pragma once

#include <chrono>

namespace keel::broker {

/// Bounds the work for one page of a filtered list, however few messages match.
class FilterAllowance {
 public:
  static constexpr int max_messages = 50'000;
  static constexpr std::chrono::milliseconds max_time{300};

  /// Call it after each message. False once the page must end.
  bool count_one() { return ++messages_ < max_messages && std::chrono::steady_clock::now() < end_; }

 private:
  int messages_ = 0;
  std::chrono::steady_clock::time_point end_ = std::chrono::steady_clock::now() + max_time;
};

}  // namespace keel::broker
