// Counts of how often a value fell into each of a few ranges, for the metrics.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

namespace keel {

struct Histogram {
  static constexpr std::size_t max_bounds = 12;

  /// Ascending, and in static storage.
  std::span<const double> bounds = {};
  /// Entry i counts the values above bound i - 1, up to and including bound i. The entry after the
  /// last bound's counts the rest.
  std::array<std::uint64_t, max_bounds + 1> counts = {};
  double sum = 0;

  static std::size_t bucket_of(std::span<const double> bounds, double value) {
    return std::ranges::lower_bound(bounds, value) - bounds.begin();
  }

  void add(double value, std::uint64_t times = 1) {
    counts.at(bucket_of(bounds, value)) += times;
    sum += value * static_cast<double>(times);
  }

  /// Each bound of this one must also be one of the other's.
  void add(const Histogram& other) {
    for (std::size_t i = 0; i < other.bounds.size(); ++i)
      counts.at(bucket_of(bounds, other.bounds[i])) += other.counts.at(i);
    counts.at(bounds.size()) += other.counts.at(other.bounds.size());
    sum += other.sum;
  }
};

}  // namespace keel
