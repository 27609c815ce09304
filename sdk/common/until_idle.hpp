#pragma once

#include <chrono>
#include <keel/result.hpp>
#include <thread>

namespace keel {

/// Repeats a call of TestControls::advance_a_step while the broker is busy, for up to a minute.
auto repeat_until_idle(const auto& step) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes{1};
  while (true) {
    auto outcome = step();
    // A Remoting client reports "busy" as a limit.
    const bool is_busy = !outcome && (outcome.error().cause == Cause::busy ||
                                      outcome.error().cause == Cause::limit_reached);
    if (!is_busy || std::chrono::steady_clock::now() >= deadline) return outcome;
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
}

}  // namespace keel
