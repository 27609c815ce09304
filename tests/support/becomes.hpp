#pragma once

#include <gmock/gmock.h>

#include <chrono>
#include <thread>

namespace keel::test {

/// For EXPECT_TRUE: in the end, what `read` gives matches. For what other processes and threads do.
template <typename Read>
::testing::AssertionResult becomes(const Read& read,
                                   const ::testing::Matcher<std::invoke_result_t<Read>>& matcher) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{60};
  for (auto value = read(); !matcher.Matches(value); value = read()) {
    if (std::chrono::steady_clock::now() > deadline) {
      return ::testing::AssertionFailure() << "it is still: " << ::testing::PrintToString(value);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
  return ::testing::AssertionSuccess();
}

}  // namespace keel::test
