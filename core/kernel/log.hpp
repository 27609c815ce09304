#pragma once

#include <keel/plugin.h>

#include <keel/result.hpp>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

namespace keel::kernel {

class Settings;

/// Where log lines go. Threading: any thread.
class Log {
 public:
  virtual ~Log() = default;

  /// `level` is a known one. `line` is "source: message", and holds no control character.
  virtual void write(keel_log_level level, std::string_view line) = 0;

  /// One line of the audit log, as the names and values of its fields. A value may hold any bytes.
  using Fields = std::span<const std::pair<std::string_view, std::string_view>>;
  virtual void audit(Fields /*fields*/) {}

  /// Takes over the settings of [log], and opens its files again. An error changes nothing.
  virtual Status reopen(const Settings& /*settings*/) { return {}; }
};

/// The settings of [log].
std::span<const keel_setting> log_settings();

/// Each line is flushed as it is written, so the last ones survive a crash.
Result<std::unique_ptr<Log>> open_log(const Settings& settings);

}  // namespace keel::kernel
