#include <gtest/gtest.h>

#include <chrono>

#include "cli/bench/histogram.hpp"

namespace keel::cli {
namespace {

using namespace std::chrono_literals;

TEST(LatencyHistogram, IsZeroWhenEmpty) { EXPECT_EQ(LatencyHistogram{}.percentile(99), 0ns); }

TEST(LatencyHistogram, FindsEachRank) {
  LatencyHistogram histogram;
  for (auto latency = 1ns; latency <= 200ns; ++latency) histogram.record(latency);
  EXPECT_EQ(histogram.percentile(50), 100ns);
  EXPECT_EQ(histogram.percentile(99), 198ns);
  EXPECT_EQ(histogram.percentile(99.9), 200ns);
}

TEST(LatencyHistogram, IsNeverLowAndLessThanOnePercentHigh) {
  for (auto latency = 1ns; latency < 1h; latency += latency / 7 + 1ns) {
    LatencyHistogram histogram;
    histogram.record(latency);
    histogram.record(2h);
    EXPECT_GE(histogram.percentile(50), latency);
    EXPECT_LE(histogram.percentile(50), latency + latency / 100);
    EXPECT_EQ(histogram.percentile(100), 2h);
  }
}

}  // namespace
}  // namespace keel::cli
