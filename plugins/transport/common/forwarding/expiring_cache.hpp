#pragma once

#include <keel/types.hpp>
#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace keel::transport {

/// Recent answers of a broker, by name.
///
/// Threading: any thread.
template <typename T>
class ExpiringCache {
 public:
  /// Nothing if the caller should ask. Of a burst of callers, one asks and the rest get the old
  /// one.
  std::optional<T> find(const std::string& name, TimeMs now) {
    const std::scoped_lock lock{mutex_};
    const auto found = entries_.find(name);
    if (found == entries_.end()) return std::nullopt;
    if (std::abs(now - found->second.asked) < lifetime_ms) return found->second.value;
    found->second.asked = now;
    return std::nullopt;
  }

  void put(const std::string& name, const T& value, TimeMs now) {
    const std::scoped_lock lock{mutex_};
    if (entries_.size() >= max_entries) entries_.clear();
    entries_.insert_or_assign(name, Entry{value, now});
  }

  void forget(const std::string& name) {
    const std::scoped_lock lock{mutex_};
    entries_.erase(name);
  }

 private:
  static constexpr TimeMs lifetime_ms = 2'000;
  static constexpr std::size_t max_entries = 16'384;

  struct Entry {
    T value;
    TimeMs asked;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace keel::transport
