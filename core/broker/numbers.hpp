#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

namespace keel::broker {

/// Nothing unless the whole of `text` is a number that fits.
inline std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return error == std::errc{} && stop == end ? std::optional{value} : std::nullopt;
}

/// For counts that a client can set: it stays within what a record can hold.
inline std::int32_t add_attempts(std::int32_t attempts, std::int32_t more) {
  constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
  return static_cast<std::int32_t>(
      std::clamp<std::int64_t>(std::int64_t{attempts} + more, 0, most));
}

}  // namespace keel::broker
