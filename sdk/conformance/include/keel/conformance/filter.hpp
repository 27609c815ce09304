// Checks a filter against <keel/filter.h>.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <keel/conformance/filter_driver.hpp>

namespace keel::conformance {

struct FilterSubject {
  std::function<Result<FilterDriver>(std::string_view expression)> compile;
  /// One that it accepts.
  std::string expression;
};

/// Messages that an application might send, some with the expression's words as their properties.
std::vector<Sample> samples_for(std::string_view expression);

class FilterConformance : public testing::TestWithParam<FilterSubject> {};

}  // namespace keel::conformance
