#pragma once

#include <chrono>
#include <thread>

namespace keel::check {

/// How long a rule waits for a plugin's threads. It is shorter than the limit of a step, so that
/// the report can say what did not happen.
using Patience = std::chrono::milliseconds;

/// False if `condition` has not come to hold in time.
bool eventually(Patience patience, const auto& condition) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
  return true;
}

}  // namespace keel::check
