// Reads all of a message's properties in one pass, for the paths that every message takes.
#pragma once

#include <bit>
#include <keel/properties.hpp>
#include <string_view>

#include "common/byte_blocks.hpp"

namespace keel {

/// Bit i tells whether the byte at `from + i` is one of the two separators.
[[gnu::always_inline]] inline std::uint32_t find_separators(std::string_view text,
                                                            std::size_t from) {
  const auto in = [](ByteBlock block) { return bits_of((block == 1) | (block == 2)); };
  if (std::ssize(text) < block_bytes) {
    ByteBlock padded{};
    std::memcpy(&padded, text.data(), text.size());
    return in(padded);
  }
  // The last block overlaps the one before it, so that nothing past the text is read.
  const std::size_t start = std::min(from, text.size() - block_bytes);
  return in(load_block(&text[start])) >> (from - start);
}

/// Calls `visit` with each property that `next_property` would give.
[[gnu::always_inline]] inline void for_each_property(std::string_view text, const auto& visit) {
  constexpr std::size_t none = std::string_view::npos;
  std::size_t start = 0;
  std::size_t split = none;
  const auto end_entry = [&](std::size_t end) {
    if (split != none && split > start && split + 1 < end)
      visit(Property{{&text[start], split - start}, {&text[split + 1], end - split - 1}});
    start = end + 1;
    split = none;
  };
  for (std::size_t from = 0; from < text.size(); from += block_bytes) {
    for (std::uint32_t found = find_separators(text, from); found != 0; found &= found - 1) {
      const std::size_t at = from + std::countr_zero(found);
      if (text[at] == '\x02') {
        end_entry(at);
      } else {
        split = std::min(split, at);
      }
    }
  }
  end_entry(text.size());
}

}  // namespace keel
