// The C++ view of what Keel hands a plugin: its settings, a logger, a clock and counters.
#pragma once

#include <keel/plugin.h>

#include <cstddef>
#include <cstdint>
#include <keel/types.hpp>
#include <optional>
#include <string_view>
#include <vector>

namespace keel {

inline std::string_view to_view(keel_bytes bytes) { return {bytes.data, bytes.size}; }
inline keel_bytes to_bytes(std::string_view text) { return {text.data(), text.size()}; }

class Counter {
 public:
  Counter(const keel_host& host, const char* name, const char* help)
      : count_(host.count), counter_(host.counter(host.self, name, help)) {}

  void add(std::uint64_t amount = 1) const { count_(counter_, amount); }

 private:
  decltype(keel_host::count) count_;
  keel_counter* counter_;
};

/// Ownership: a cheap handle. It and the texts that it returns outlive the plugin's objects.
/// Threading: any thread.
class Host {
 public:
  explicit Host(const keel_host& table) : table_(&table) {}

  /// An integer, a size in bytes, a duration in milliseconds, or the port of an address.
  std::optional<std::int64_t> find_number(const char* setting, std::size_t index = 0) const {
    std::int64_t value = 0;
    if (table_->setting_number(table_->self, setting, index, &value) == 0) return std::nullopt;
    return value;
  }

  /// A text, the host of an address, or one entry of a list.
  std::optional<std::string_view> find_text(const char* setting, std::size_t index = 0) const {
    keel_bytes value{};
    if (table_->setting_text(table_->self, setting, index, &value) == 0) return std::nullopt;
    return to_view(value);
  }

  /// For settings that have a default. These throw if there is no value.
  std::int64_t number(const char* setting) const { return find_number(setting).value(); }
  bool flag(const char* setting) const { return number(setting) != 0; }
  std::string_view text(const char* setting) const { return find_text(setting).value(); }

  std::vector<std::int64_t> numbers(const char* setting) const {
    std::vector<std::int64_t> values;
    while (const auto value = find_number(setting, values.size())) values.push_back(*value);
    return values;
  }

  /// The entries of a list; for a map, its keys and values in turn.
  std::vector<std::string_view> texts(const char* setting) const {
    std::vector<std::string_view> values;
    while (const auto value = find_text(setting, values.size())) values.push_back(*value);
    return values;
  }

  void debug(std::string_view line) const { log(KEEL_LOG_DEBUG, line); }
  void info(std::string_view line) const { log(KEEL_LOG_INFO, line); }
  void warn(std::string_view line) const { log(KEEL_LOG_WARNING, line); }
  void error(std::string_view line) const { log(KEEL_LOG_ERROR, line); }

  /// The wall clock, which can be set in either direction. For a storage it is the log clock.
  TimeMs now_ms() const { return table_->now_ms(table_->self); }
  /// Never jumps, so use it for timeouts and ages within this process.
  TimeMs steady_ms() const {
    const bool has_it = table_->struct_size > offsetof(keel_host, steady_ms);
    return has_it ? table_->steady_ms(table_->self) : now_ms();
  }

  Counter counter(const char* name, const char* help) const { return {*table_, name, help}; }

  const keel_host& table() const { return *table_; }

 private:
  void log(keel_log_level level, std::string_view line) const {
    table_->log(table_->self, level, to_bytes(line));
  }

  const keel_host* table_;
};

}  // namespace keel
