// The three counters that every plugin has in /metrics.
#pragma once

#include <chrono>
#include <keel/host.hpp>

namespace keel {

/// Threading: any thread.
class CallMeter {
 public:
  using Clock = std::chrono::steady_clock;

  explicit CallMeter(Host host)
      : calls_(host.counter("calls", "Calls of the plugin, or requests that it served.")),
        errors_(host.counter("errors", "Those that failed.")),
        nanoseconds_(host.counter("nanoseconds", "Time spent in them.")) {}

  /// `call` returns a Status or a Result.
  auto measure(const auto& call) const {
    const Clock::time_point start = Clock::now();
    auto outcome = call();
    add(1, Clock::now() - start);
    if (!outcome) add_error();
    return outcome;
  }

  void add(std::uint64_t calls, std::chrono::nanoseconds time) const {
    calls_.add(calls);
    if (time.count() != 0) nanoseconds_.add(time.count());
  }

  void add_error() const { errors_.add(); }

 private:
  Counter calls_;
  Counter errors_;
  Counter nanoseconds_;
};

}  // namespace keel
