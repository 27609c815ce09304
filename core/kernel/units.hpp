// How sizes, durations and addresses are written.
#pragma once

#include <array>
#include <cstdint>
#include <keel/result.hpp>
#include <span>
#include <string>
#include <string_view>

namespace keel::kernel {

struct Unit {
  std::string_view suffix;
  std::int64_t factor;
};

inline constexpr std::array<Unit, 5> size_units{
    {{"B", 1}, {"KiB", 1LL << 10}, {"MiB", 1LL << 20}, {"GiB", 1LL << 30}, {"TiB", 1LL << 40}}};

inline constexpr std::array<Unit, 5> duration_units{
    {{"ms", 1}, {"s", 1'000}, {"m", 60'000}, {"h", 3'600'000}, {"d", 86'400'000}}};

/// Reads a whole number and its unit. The error is a sentence that says what to write instead.
Result<std::int64_t> parse_quantity(std::string_view text, std::span<const Unit> units);

/// Uses the largest unit that is exact.
std::string format_quantity(std::int64_t amount, std::span<const Unit> units);

struct Address {
  /// An IPv6 address comes without its brackets.
  std::string host;
  std::uint16_t port = 0;
};

/// Reads "host:port" or "[::1]:port". The error is a sentence that says what to write instead.
Result<Address> parse_address(std::string_view text);

}  // namespace keel::kernel
