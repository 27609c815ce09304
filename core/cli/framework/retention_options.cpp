#include "cli/framework/retention_options.hpp"

#include <absl/strings/match.h>

#include "cli/framework/grammar.hpp"
#include "common/retention_rules.hpp"
#include "kernel/units.hpp"

namespace keel::cli {

Result<std::string> parse_retention_time(const std::string& typed) {
  if (absl::EqualsIgnoreCase(typed, "default")) return std::string{};
  if (absl::EqualsIgnoreCase(typed, "forever")) return spell_retention(kept_forever);
  const Result<std::int64_t> ms = kernel::parse_quantity(typed, duration_units);
  if (ms && *ms >= shortest_retention_ms) return spell_retention(*ms);
  return misuse(
      "Write a duration from 1s, as in \"365d\" (s, m, h, d), or forever, or default for the "
      "log's retention.");
}

Result<std::string> parse_retention_size(const std::string& typed) {
  if (absl::EqualsIgnoreCase(typed, "default")) return std::string{};
  const Result<std::int64_t> bytes = kernel::parse_quantity(typed, size_units);
  if (bytes && *bytes >= least_retention_bytes) return std::to_string(*bytes);
  return misuse(
      "Write a size from 1KiB, as in \"10GiB\" (KiB, MiB, GiB, TiB), or default for no limit of "
      "its own.");
}

}  // namespace keel::cli
