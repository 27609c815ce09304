// A host for a test that calls a plugin through a driver, with no broker.
#pragma once

#include <atomic>
#include <keel/host.hpp>
#include <map>
#include <mutex>
#include <span>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace keel::conformance {

/// Holds a plugin's settings, its counters and its log, and a clock that only the test moves.
///
/// Ownership: it must outlive the drivers that use it.
/// Threading: any thread.
class TestHost {
 public:
  /// A boolean is 0 or 1, a size is in bytes, and a duration is in milliseconds.
  using Value = std::variant<std::int64_t, std::string>;
  /// A list has a value for each entry, and an address has its host and its port.
  using Settings = std::map<std::string, std::vector<Value>, std::less<>>;

  /// It reads no TOML, so it throws unless each setting that has a default is given.
  explicit TestHost(const keel_plugin& plugin, Settings settings = {})
      : settings_(std::move(settings)) {
    std::size_t known = 0;
    std::string names;
    for (const keel_setting& setting : std::span{plugin.settings, plugin.setting_count}) {
      names += std::string{" "} + setting.name;
      known += settings_.count(setting.name);
      if (setting.default_value == nullptr || settings_.contains(setting.name)) continue;
      throw std::invalid_argument(std::string{"give the TestHost a value for "} + setting.name +
                                  ", whose default in a broker is " + setting.default_value);
    }
    if (known != settings_.size())
      throw std::invalid_argument("the TestHost has an unknown setting. The plugin has:" + names);
  }
  TestHost(const TestHost&) = delete;
  TestHost& operator=(const TestHost&) = delete;

  Host host() const { return Host{table_}; }

  void advance_ms(TimeMs time) { now_ += time; }

  std::uint64_t count(const std::string& counter) { return counter_named(counter).load(); }

  std::vector<std::string> log() const {
    const std::scoped_lock lock{mutex_};
    return log_;
  }

 private:
  using Count = std::atomic<std::uint64_t>;

  static TestHost& of(void* self) { return *static_cast<TestHost*>(self); }

  /// Null unless the setting has more than `index` values of that type.
  template <typename T>
  const T* find(const char* name, std::size_t index) const {
    const auto setting = settings_.find(name);
    if (setting == settings_.end()) return nullptr;
    for (const Value& value : setting->second) {
      if (std::holds_alternative<T>(value) && index-- == 0) return &std::get<T>(value);
    }
    return nullptr;
  }

  Count& counter_named(const std::string& name) {
    const std::scoped_lock lock{mutex_};
    return counters_[name];
  }

  static int setting_number(void* self, const char* name, std::size_t index, std::int64_t* value) {
    const auto* found = of(self).find<std::int64_t>(name, index);
    if (found != nullptr) *value = *found;
    return found != nullptr ? 1 : 0;
  }

  static int setting_text(void* self, const char* name, std::size_t index, keel_bytes* value) {
    const auto* found = of(self).find<std::string>(name, index);
    if (found != nullptr) *value = to_bytes(*found);
    return found != nullptr ? 1 : 0;
  }

  static void write_log(void* self, keel_log_level /*level*/, keel_bytes text) {
    const std::scoped_lock lock{of(self).mutex_};
    of(self).log_.emplace_back(to_view(text));
  }

  static std::int64_t now_ms(void* self) { return of(self).now_.load(); }

  static keel_counter* find_counter(void* self, const char* name, const char* /*help*/) {
    return reinterpret_cast<keel_counter*>(&of(self).counter_named(name));
  }

  static void add_to(keel_counter* counter, std::uint64_t amount) {
    *reinterpret_cast<Count*>(counter) += amount;
  }

  const Settings settings_;
  std::atomic<TimeMs> now_ = 1'700'000'000'000;
  mutable std::mutex mutex_;
  std::map<std::string, Count> counters_;
  std::vector<std::string> log_;
  const keel_host table_{.struct_size = sizeof(keel_host),
                         .self = this,
                         .setting_number = setting_number,
                         .setting_text = setting_text,
                         .log = write_log,
                         .now_ms = now_ms,
                         .counter = find_counter,
                         .count = add_to,
                         .steady_ms = now_ms};
};

}  // namespace keel::conformance
