// Checks an allocator against <keel/allocator.h>.
// The suite's brokers are called "broker-N" and its members "client-N", for numbers N.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <keel/conformance/allocator_driver.hpp>

namespace keel::conformance {

/// Gives a new instance on each call, always with the same settings.
using CreateAllocator = std::function<Result<AllocatorDriver>()>;

class AllocatorConformance : public testing::TestWithParam<CreateAllocator> {};

}  // namespace keel::conformance
