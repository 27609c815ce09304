#pragma once

#include <chrono>

namespace keel::replication {

/// Timeouts between replicas must not move with the broker's clock, which can jump.
using Clock = std::chrono::steady_clock;
using TimePoint = Clock::time_point;
using Duration = std::chrono::milliseconds;

}  // namespace keel::replication
