// The units in which people write sizes and durations.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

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

}  // namespace keel
