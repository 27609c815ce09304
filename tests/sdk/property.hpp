// RapidCheck with a fixed seed, so that a failure repeats on every run.
#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstddef>
#include <sstream>
#include <string>

namespace keel::test {

template <typename Property>
testing::AssertionResult holds_for_all(const Property& property) {
  rc::detail::TestParams parameters;
  parameters.seed = 10911;
  parameters.maxSuccess = 2000;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  return testing::AssertionResult(result.template is<rc::detail::SuccessResult>()) << message.str();
}

/// Spread over the whole range from the first case on, which `inRange` alone is not.
inline rc::Gen<std::size_t> any_below(std::size_t end) {
  return rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, end));
}

/// Overwrites a few bytes, often with ones that mean something to a parser.
inline std::string mutated(std::string bytes) {
  const auto byte = rc::gen::oneOf(rc::gen::arbitrary<char>(),
                                   rc::gen::elementOf(std::string{R"({}[]:,"\u0-en)"}));
  for (std::size_t left = 1 + *any_below(3); left > 0; --left)
    bytes[*any_below(bytes.size())] = *byte;
  return bytes;
}

}  // namespace keel::test
