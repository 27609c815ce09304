// Reads numbers, by one rule for literals and properties.
#pragma once

#include <limits>
#include <optional>
#include <string_view>

namespace keel::sql92 {

/// Holds every 64-bit integer and every double, so comparing one with the other rounds neither.
using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 64);

/// A decimal integer or fraction, with an optional sign, exponent and surrounding spaces. An
/// integer below 2^64 in size is exact; any other number becomes the nearest double.
/// Nothing for other text, and for a number that no double is near.
std::optional<Number> parse_number(std::string_view text);

}  // namespace keel::sql92
