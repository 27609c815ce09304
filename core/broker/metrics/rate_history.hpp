#pragma once

#include <algorithm>
#include <array>
#include <keel/types.hpp>

namespace keel::broker {

/// Counts over the last two days, more finely for the recent past. It needs no timer: a bucket is
/// cleared when its turn comes again.
class RateHistory {
 public:
  struct Amount {
    std::uint64_t count = 0;
    std::uint64_t bytes = 0;

    void operator+=(Amount more) {
      count += more.count;
      bytes += more.bytes;
    }
  };

  struct Sum {
    Amount amount = {};
    /// The start of the first bucket.
    TimeMs since = 0;
  };

  void add(TimeMs now, Amount amount) {
    minute_.add(now, amount);
    hour_.add(now, amount);
    days_.add(now, amount);
  }

  Sum sum(TimeMs since, TimeMs now) const {
    if (now - since <= decltype(minute_)::reach) return minute_.sum(since);
    return now - since <= decltype(hour_)::reach ? hour_.sum(since) : days_.sum(since);
  }

 private:
  template <TimeMs width, std::int64_t size>
  struct Ring {
    static constexpr TimeMs reach = width * (size - 1);

    void add(TimeMs now, Amount amount) {
      newest = std::max(newest, now / width - size);
      while (newest < now / width) buckets[++newest % size] = {};
      buckets[newest % size] += amount;
    }

    Sum sum(TimeMs since) const {
      Sum total{.since = since / width * width};
      for (auto at = std::max({since / width, newest - size + 1, TimeMs{0}}); at <= newest; ++at) {
        total.amount += buckets[at % size];
      }
      return total;
    }

    std::array<Amount, size> buckets{};
    std::int64_t newest = 0;
  };

  Ring<5'000, 14> minute_;
  Ring<300'000, 14> hour_;
  Ring<3'600'000, 50> days_;
};

}  // namespace keel::broker
