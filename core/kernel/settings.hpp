// Checks one table of a configuration against the settings that its owner declares.
#pragma once

#include <keel/plugin.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <keel/result.hpp>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/config.hpp"
#include "kernel/setting_value.hpp"

namespace keel::kernel {

/// The values of a valid table, defaults included. Threading: constant, so any thread.
class Settings {
 public:
  /// `title` names the table in errors, as in "storage.commitlog".
  static Result<Settings> read(std::span<const keel_setting> declared, const ConfigValue& table,
                               std::string_view title);

  std::optional<std::int64_t> number(std::string_view name, std::size_t index = 0) const;
  std::optional<std::string_view> text(std::string_view name, std::size_t index = 0) const;

  /// The names that the table has set, as against those with their defaults.
  const std::vector<std::string>& given() const { return given_; }

  /// A copy with one more text, which the core gives to a plugin and no configuration can set.
  Settings with_text(std::string name, std::string_view text) const;

  /// As TOML, by name, without secrets.
  std::map<std::string, std::string> spelled(std::span<const keel_setting> declared) const;

  /// The names whose values differ, sorted.
  std::vector<std::string> differences(const Settings& other) const;

 private:
  std::map<std::string, SettingValue, std::less<>> values_;
  std::vector<std::string> given_;
};

/// Finds the mistakes of whoever wrote the declarations, such as a default that is out of range.
Status check_declarations(std::span<const keel_setting> declared);

}  // namespace keel::kernel
