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

/// One node's counters, by name and owner. Threading: any thread.
class Counters {
 public:
  /// The counter lives as long as this registry.
  keel_counter& find_or_create(const std::string& owner, std::string_view name,
                               std::string_view help) {
    const std::scoped_lock lock{mutex_};
    const auto [entry, created] = counters_.try_emplace({std::string{name}, owner});
    if (created) entry->second.help = help;
    return entry->second;
  }

  void for_each(const auto& visit) const {
    const std::scoped_lock lock{mutex_};
    for (const auto& [key, counter] : counters_) visit(key.second, key.first, counter);
  }

  /// The sum of the counters of that name, over all their owners.
  std::uint64_t value(std::string_view name) const {
    std::uint64_t sum = 0;
    for_each(
        [&](const std::string& /*owner*/, const std::string& its, const keel_counter& counter) {
          if (its == name) sum += counter.value.load(std::memory_order_relaxed);
        });
    return sum;
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, keel_counter> counters_;
};

}  // namespace keel::kernel
