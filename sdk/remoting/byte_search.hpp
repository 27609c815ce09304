// Looks for the bytes that are special in a JSON string.
#pragma once

#include <bit>
#include <string_view>

#include "common/byte_blocks.hpp"

namespace keel::remoting {

/// `end` if there is neither.
[[gnu::always_inline]] inline char* find_quote_or_backslash(char* at, const char* end) {
  for (; end - at >= block_bytes; at += block_bytes) {
    const ByteBlock block = load_block(at);
    const std::uint32_t found = bits_of((block == '"') | (block == '\\'));
    if (found != 0) return at + std::countr_zero(found);
  }
  while (at != end && *at != '"' && *at != '\\') ++at;
  return at;
}

constexpr bool needs_json_escape(char c) {
  return static_cast<unsigned char>(c) < ' ' || c == '"' || c == '\\';
}

[[gnu::always_inline]] inline bool needs_json_escapes(std::string_view text) {
  if (std::ssize(text) < block_bytes) {
    bool found = false;
    for (const char c : text) found |= needs_json_escape(c);
    return found;
  }
  const auto escapes_at = [&](std::size_t index) {
    const ByteBlock block = load_block(&text[index]);
    return (block < ' ') | (block == '"') | (block == '\\');
  };
  ByteMatches found = escapes_at(text.size() - block_bytes);
  for (std::size_t index = 0; index + block_bytes < text.size(); index += block_bytes)
    found |= escapes_at(index);
  return bits_of(found) != 0;
}

}  // namespace keel::remoting
