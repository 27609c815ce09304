// Reads and writes the value of one setting, by its declared type.
#pragma once

#include <keel/plugin.h>

#include <cstdint>
#include <keel/result.hpp>
#include <string>
#include <vector>

#include "kernel/config.hpp"

namespace keel::kernel {

/// One setting, in the form in which keel_host hands it out.
struct SettingValue {
  std::vector<std::int64_t> numbers;
  std::vector<std::string> texts;

  bool operator==(const SettingValue&) const = default;
};

/// The error continues a sentence that names the setting.
Result<SettingValue> read_value(const keel_setting& setting, const ConfigValue& value);

/// The setting must have a default.
Result<SettingValue> read_default(const keel_setting& setting);

/// As TOML that reads back to the same value.
std::string spell(const keel_setting& setting, const SettingValue& value);

/// What the setting accepts, for people: "a size from 1MiB to 1GiB", or `"async" or "sync"`.
std::string describe_accepted(const keel_setting& setting);

}  // namespace keel::kernel
