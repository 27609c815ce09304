#include "admin/setting_values.hpp"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include "common/retention_rules.hpp"
#include "common/text.hpp"
#include "common/units.hpp"

namespace keel::admin {

Result<std::string> parse_word(const std::string& typed, const char* words) {
  for (std::string_view left = words; !left.empty();) {
    if (take_until(left, '|') == typed) return typed;
  }
  return Error{Cause::invalid_argument,
               "Write one of " + absl::StrReplaceAll(words, {{"|", ", "}}) + "."};
}

Result<std::int32_t> parse_access(const std::string& typed) {
  if (const auto known = parse_word(typed, access_words); !known) return known.error();
  return (typed.starts_with("read") ? permission::read : 0) |
         (typed.ends_with("write") ? permission::write : 0);
}

Result<std::string> parse_retention_time(const std::string& typed) {
  if (absl::EqualsIgnoreCase(typed, "default")) return std::string{};
  if (absl::EqualsIgnoreCase(typed, "forever")) return spell_retention(kept_forever);
  const Result<std::int64_t> ms = parse_quantity(typed, duration_units);
  if (ms && *ms >= shortest_retention_ms) return spell_retention(*ms);
  return Error{Cause::invalid_argument,
               "Write a duration from 1s, as in \"365d\" (s, m, h, d), or forever, or default for "
               "the log's retention."};
}

Result<std::string> parse_retention_size(const std::string& typed) {
  if (absl::EqualsIgnoreCase(typed, "default")) return std::string{};
  const Result<std::int64_t> bytes = parse_quantity(typed, size_units);
  if (bytes && *bytes >= least_retention_bytes) return std::to_string(*bytes);
  return Error{Cause::invalid_argument,
               "Write a size from 1KiB, as in \"10GiB\" (KiB, MiB, GiB, TiB), or default for no "
               "limit of its own."};
}

Status check_word(const char* setting, const std::optional<std::string>& typed, const char* words) {
  const Result<std::string> known = typed ? parse_word(*typed, words) : std::string{};
  if (known) return {};
  return Error{Cause::invalid_argument,
               std::string{setting} + " is unknown. " + known.error().message};
}

}  // namespace keel::admin
