#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>

namespace keel::cli {

/// Counts latencies in a fixed space. Each power of two is cut into 128 buckets, so a percentile
/// is never too low, and less than 1 % too high.
class LatencyHistogram {
 public:
  void record(std::chrono::nanoseconds latency) {
    ++counts_[bucket_of(latency.count())];
    ++total_;
    longest_ = std::max(longest_, latency);
  }

  /// The latency that `percent` of those recorded did not exceed; zero if there are none.
  std::chrono::nanoseconds percentile(double percent) const {
    const auto rank =
        static_cast<std::uint64_t>(std::ceil(percent * static_cast<double>(total_) / 100));
    std::size_t bucket = 0;
    for (std::uint64_t seen = counts_[0]; seen < rank;) seen += counts_[++bucket];
    return std::min(longest_, std::chrono::nanoseconds{highest_in(bucket)});
  }

 private:
  static constexpr std::size_t precision_bits = 7;

  static std::size_t bucket_of(std::uint64_t value) {
    const std::size_t dropped_bits = std::bit_width(value >> (precision_bits + 1));
    return (dropped_bits << precision_bits) + (value >> dropped_bits);
  }

  static std::uint64_t highest_in(std::size_t bucket) {
    const std::size_t dropped_bits = std::max<std::size_t>(bucket >> precision_bits, 1) - 1;
    return ((bucket - (dropped_bits << precision_bits) + 1) << dropped_bits) - 1;
  }

  std::array<std::uint64_t, (64 - precision_bits + 1) << precision_bits> counts_{};
  std::uint64_t total_ = 0;
  std::chrono::nanoseconds longest_{0};
};

}  // namespace keel::cli
