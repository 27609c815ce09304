#pragma once

#include <algorithm>
#include <array>
#include <keel/types.hpp>

namespace keel::broker {

/// Counts over the last two days, more finely for the recent past. It needs no timer: a bucket is
/// cleared when its turn comes again.
class RateHistory {
 public:
  struct Sum {
    std::uint64_t count = 0;
    /// The start of the first bucket.
    TimeMs since = 0;
  };

  void add(TimeMs now, std::uint64_t count) {
    minute_.add(now, count);
    hour_.add(now, count);
    days_.add(now, count);
  }

  Sum sum(TimeMs since, TimeMs now) const {
    if (now - since <= decltype(minute_)::reach) return minute_.sum(since);
    return now - since <= decltype(hour_)::reach ? hour_.sum(since) : days_.sum(since);
  }

 private:
  template <TimeMs width, std::int64_t size>
  struct Ring {
    static constexpr TimeMs reach = width * (size - 1);

    void add(TimeMs now, std::uint64_t count) {
      newest = std::max(newest, now / width - size);
      while (newest < now / width) buckets[++newest % size] = 0;
      buckets[newest % size] += count;
    }

    Sum sum(TimeMs since) const {
      Sum total{.since = since / width * width};
      for (auto at = std::max({since / width, newest - size + 1, TimeMs{0}}); at <= newest; ++at) {
        total.count += buckets[at % size];
      }
      return total;
    }

    std::array<std::uint64_t, size> buckets{};
    std::int64_t newest = 0;
  };

  Ring<5'000, 14> minute_;
  Ring<300'000, 14> hour_;
  Ring<3'600'000, 50> days_;
};

}  // namespace keel::broker
