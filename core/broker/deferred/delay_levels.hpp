#pragma once

#include <algorithm>
#include <cstdint>
#include <keel/host.hpp>
#include <span>
#include <vector>

namespace keel::broker {

inline constexpr std::int64_t max_delay_ms = 366 * 86'400'000LL;

/// The `delay_levels` setting.
class DelayLevels {
 public:
  explicit DelayLevels(Host host) : delays_ms_(host.numbers("delay_levels")) {}

  /// Levels count from 1. One past the last is the last.
  std::int64_t delay_ms(std::int64_t level) const {
    return delays_ms_[std::clamp<std::int64_t>(level, 1, std::ssize(delays_ms_)) - 1];
  }

  std::span<const TimeMs> all_ms() const { return delays_ms_; }

 private:
  std::vector<std::int64_t> delays_ms_;
};

}  // namespace keel::broker
