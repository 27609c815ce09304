// A configuration as a tree of values, each of which knows where it was written.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <keel/result.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace keel::kernel {

inline constexpr std::size_t max_config_bytes = std::size_t{4} << 20;
inline constexpr std::size_t max_config_line_bytes = std::size_t{16} << 10;
inline constexpr int max_config_depth = 8;

struct ConfigValue {
  /// `other` is what TOML has and no setting takes: a fraction, a date or a time.
  enum class Type : std::uint8_t { table, list, text, integer, boolean, other };

  Type type = Type::table;
  /// Its name within its table.
  std::string key;
  /// For errors: "conf/keel.toml:14", or "--set log.level".
  std::string origin;

  /// An integer or a boolean.
  std::int64_t number = 0;
  /// A text, or how an `other` is spelled.
  std::string text;
  /// What was typed after `--set KEY=`, where `007` or `true` may be meant as text.
  std::optional<std::string> unquoted;
  /// The entries of a table or a list, in the order in which they were written.
  std::vector<ConfigValue> entries;

  const ConfigValue* find(std::string_view entry_key) const;

  /// For errors: `"fast"`, `8`, `a list`.
  std::string describe() const;

  /// An error that starts with this value's origin.
  Error error(std::string_view message) const;
};

/// `source` names the text in errors.
Result<ConfigValue> parse_config(std::string_view toml, std::string_view source);

Result<ConfigValue> load_config(const std::filesystem::path& file);

/// As a TOML string, on one line.
std::string to_toml(std::string_view text);

/// Applies one `KEY=VALUE`, creating the tables on the way to KEY. A VALUE that is not TOML is
/// text.
Status override_config(ConfigValue& root, std::string_view assignment);

}  // namespace keel::kernel
