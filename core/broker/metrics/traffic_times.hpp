#pragma once

#include <keel/host.hpp>
#include <keel/services/metering.hpp>
#include <map>
#include <mutex>

namespace keel::broker {

/// Keeps how long sends, reads and the transports' requests have taken.
///
/// Threading: any thread.
class TrafficTimes {
 public:
  explicit TrafficTimes(Host host) : host_(host) {}

  /// Times a read, from its making to its end.
  class TimedRead {
   public:
    explicit TimedRead(TrafficTimes& times) : times_(times) {}
    TimedRead(const TimedRead&) = delete;
    TimedRead& operator=(const TimedRead&) = delete;
    ~TimedRead() {
      const TimeMs took = times_.host_.steady_ms() - started_;
      TimeMs longest = times_.longest_read_ms_.load(std::memory_order_relaxed);
      while (took > longest && !times_.longest_read_ms_.compare_exchange_weak(longest, took)) {
      }
    }

   private:
    TrafficTimes& times_;
    const TimeMs started_ = times_.host_.steady_ms();
  };

  [[nodiscard]] TimedRead time_read() { return TimedRead{*this}; }

  /// `started` is on the steady clock.
  void add_sends(TimeMs started, std::size_t messages) {
    const TimeMs now = host_.steady_ms();
    const std::scoped_lock lock{mutex_};
    move_to(now);
    this_minute_.add(static_cast<double>(now - started), messages);
    longest_send_ms_ = std::max(longest_send_ms_, now - started);
  }

  Timings timings() {
    const TimeMs now = host_.steady_ms();
    const std::scoped_lock lock{mutex_};
    move_to(now);
    return {last_minute_, longest_send_ms_, longest_read_ms_.load()};
  }

  RequestTimer& request_timer(const RequestKind& kind) {
    const std::scoped_lock lock{mutex_};
    return requests_[kind];
  }

  std::vector<std::pair<RequestKind, Histogram>> request_times() const {
    std::vector<std::pair<RequestKind, Histogram>> all;
    const std::scoped_lock lock{mutex_};
    all.reserve(requests_.size());
    for (const auto& [kind, timer] : requests_) all.emplace_back(kind, timer.read());
    return all;
  }

 private:
  /// Those of RocketMQ's figure `putMessageDistributeTime`.
  static constexpr std::array<double, 12> send_bounds_ms{0,     10,    50,    100,   200,   500,
                                                         1'000, 2'000, 3'000, 4'000, 5'000, 10'000};

  void move_to(TimeMs now) {
    const std::int64_t minute = now / 60'000;
    if (minute <= minute_) return;
    last_minute_ = minute == minute_ + 1 ? this_minute_ : Histogram{send_bounds_ms};
    this_minute_ = {send_bounds_ms};
    minute_ = minute;
  }

  Host host_;
  std::atomic<TimeMs> longest_read_ms_ = 0;

  mutable std::mutex mutex_;
  std::int64_t minute_ = 0;
  Histogram this_minute_{send_bounds_ms};
  Histogram last_minute_{send_bounds_ms};
  TimeMs longest_send_ms_ = 0;
  std::map<RequestKind, RequestTimer> requests_;
};

}  // namespace keel::broker
