// Lets tests unwrap and check a Result or a Status, and see the error when that fails.
#pragma once

#include <gtest/gtest.h>

#include <keel/result.hpp>
#include <stdexcept>
#include <string_view>

namespace keel::test {

/// The value. An error ends the test with its message.
template <typename T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return std::move(*result);
}

inline void must(const Status& status) {
  if (!status) throw std::runtime_error(status.error().message);
}

/// For EXPECT_TRUE: it failed for this cause, with a message that holds `text`.
template <typename Outcome>
::testing::AssertionResult fails(const Outcome& outcome, Cause cause, std::string_view text = {}) {
  if (outcome.ok()) return ::testing::AssertionFailure() << "it succeeded";
  const Error& error = outcome.error();
  const bool expected = error.cause == cause && error.message.find(text) != std::string::npos;
  return ::testing::AssertionResult(expected)
         << "it failed with cause " << static_cast<int>(error.cause) << ": " << error.message;
}

}  // namespace keel::test
