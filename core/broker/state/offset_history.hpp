#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <keel/types.hpp>
#include <limits>
#include <tuple>
#include <vector>

namespace keel::broker {

/// How a consumer group gets past a range of offsets.
struct Passage {
  enum class Reason : std::uint8_t { unrecorded, before_start, skipped, read };

  Reason reason = Reason::unrecorded;
  /// For `read`: the number of the filters that were in force, or zero for none.
  std::uint32_t filters = 0;

  bool operator==(const Passage&) const = default;
  static auto fields(auto& p) { return std::tie(p.reason, p.filters); }
};

/// The passage of every offset of one queue, as a few ranges.
struct OffsetHistory {
  static constexpr std::size_t max_ranges = 64;
  static constexpr QueueOffset no_end = std::numeric_limits<QueueOffset>::max();

  /// It reaches up to the next one.
  struct Range {
    QueueOffset first = 0;
    Passage passage = {};

    bool operator==(const Range&) const = default;
    static auto fields(auto& r) { return std::tie(r.first, r.passage); }
  };

  /// In order. What lies before the first is unrecorded.
  std::vector<Range> ranges = {};

  Passage at(QueueOffset offset) const {
    const auto after = std::ranges::upper_bound(ranges, offset, {}, &Range::first);
    return after == ranges.begin() ? Passage{} : std::prev(after)->passage;
  }

  /// Whether all offsets from `first` on have this passage.
  bool ends_with(QueueOffset first, Passage passage) const {
    return !ranges.empty() && ranges.back().first <= first && ranges.back().passage == passage;
  }

  /// If that makes too many ranges, the oldest become unrecorded.
  void assign(QueueOffset first, QueueOffset end, Passage passage) {
    if (end <= first) return;
    const Passage after = at(end);
    auto place = ranges.erase(std::ranges::lower_bound(ranges, first, {}, &Range::first),
                              std::ranges::upper_bound(ranges, end, {}, &Range::first));
    if (end != no_end) place = ranges.insert(place, {end, after});
    ranges.insert(place, {first, passage});
    ranges.erase(std::ranges::unique(ranges, {}, &Range::passage).begin(), ranges.end());
    if (ranges.size() > max_ranges) ranges.erase(ranges.begin(), ranges.end() - max_ranges);
  }

  bool is_sound() const { return std::ranges::is_sorted(ranges, {}, &Range::first); }
  bool operator==(const OffsetHistory&) const = default;
  static auto fields(auto& h) { return std::tie(h.ranges); }
};

}  // namespace keel::broker
