#pragma once

#include <charconv>
#include <string>
#include <string_view>

namespace keel {

/// The bytes that these pairs of hex digits stand for, up to the first pair that is none.
/// Abseil's function for this differs between the releases that Keel builds with.
inline std::string bytes_from_hex(std::string_view digits) {
  std::string bytes;
  for (; digits.size() >= 2; digits.remove_prefix(2)) {
    unsigned char byte = 0;
    const char* const first = digits.data();
    if (std::from_chars(first, first + 2, byte, 16).ptr != first + 2) break;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace keel
