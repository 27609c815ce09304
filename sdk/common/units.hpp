// The units in which people write sizes and durations.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <keel/result.hpp>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace keel {

struct Unit {
  std::string_view suffix;
  std::int64_t factor;
};

inline constexpr std::array<Unit, 5> size_units{
    {{"B", 1}, {"KiB", 1LL << 10}, {"MiB", 1LL << 20}, {"GiB", 1LL << 30}, {"TiB", 1LL << 40}}};
inline constexpr std::array<Unit, 5> duration_units{
    {{"ms", 1}, {"s", 1'000}, {"m", 60'000}, {"h", 3'600'000}, {"d", 86'400'000}}};

/// Uses the largest unit that is exact, so that the text can be typed again.
inline std::string format_quantity(std::int64_t amount, std::span<const Unit> units) {
  Unit best = units.front();
  for (const Unit& unit : units) {
    if (amount != 0 && amount % unit.factor == 0) best = unit;
  }
  return std::to_string(amount / best.factor).append(best.suffix);
}

/// Reads a whole number and its unit. The error is a sentence that says what to write instead.
inline Result<std::int64_t> parse_quantity(std::string_view text, std::span<const Unit> units) {
  if (text == "0") return 0;

  const char* const end = text.data() + text.size();
  std::uint64_t count = 0;
  const auto [after_count, error] = std::from_chars(text.data(), end, count);
  std::string_view suffix{after_count, end};
  if (suffix.starts_with(' ')) suffix.remove_prefix(1);

  const auto unit = std::ranges::find(units, suffix, &Unit::suffix);
  if (error == std::errc::invalid_argument || unit == units.end()) {
    std::string suffixes;
    for (const Unit& known : units) suffixes.append(suffixes.empty() ? "" : ", ") += known.suffix;
    return Error{Cause::invalid_argument, "Write a whole number and a unit (" + suffixes +
                                              "), as in \"30" +
                                              std::string{units[units.size() / 2].suffix} + "\"."};
  }

  const std::int64_t most = std::numeric_limits<std::int64_t>::max() / unit->factor;
  if (error == std::errc::result_out_of_range || std::cmp_greater(count, most)) {
    return Error{Cause::invalid_argument,
                 "Write at most \"" + std::to_string(most).append(unit->suffix) + "\"."};
  }
  return static_cast<std::int64_t>(count) * unit->factor;
}

}  // namespace keel
