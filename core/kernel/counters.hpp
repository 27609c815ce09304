#pragma once

#include <keel/plugin.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

/// It has a cache line to itself, so that threads that count different things do not contend.
struct alignas(64) keel_counter {
  std::atomic<std::uint64_t> value = 0;
  std::string help;
};

namespace keel::kernel {

/// One node's counters, by name. Threading: any thread.
class Counters {
 public:
  /// The counter lives as long as this registry.
  keel_counter& find_or_create(std::string_view name, std::string_view help) {
    const std::scoped_lock lock{mutex_};
    const auto [entry, created] = counters_.try_emplace(std::string{name});
    if (created) entry->second.help = help;
    return entry->second;
  }

  /// Zero for a counter that was never created.
  std::uint64_t value(std::string_view name) const {
    const std::scoped_lock lock{mutex_};
    const auto entry = counters_.find(name);
    return entry == counters_.end() ? 0 : entry->second.value.load(std::memory_order_relaxed);
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, keel_counter, std::less<>> counters_;
};

}  // namespace keel::kernel
