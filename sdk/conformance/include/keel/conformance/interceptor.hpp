// Checks an interceptor against <keel/interceptor.h>.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <keel/conformance/interceptor_driver.hpp>
#include <vector>

namespace keel::conformance {

/// Gives a new instance on each call, always with the same settings.
using CreateInterceptor = std::function<Result<InterceptorDriver>()>;

/// Sends that an application might make.
std::vector<SampleSend> sample_sends();

class InterceptorConformance : public testing::TestWithParam<CreateInterceptor> {};

}  // namespace keel::conformance
