// Compares sixteen bytes of a text at once. Every x86-64 and arm64 processor can, so nothing is
// chosen at run time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace keel {

inline constexpr std::ptrdiff_t block_bytes = 16;

using ByteBlock [[gnu::vector_size(block_bytes)]] = unsigned char;
/// What comparing a block gives: all ones in each byte for which the comparison holds.
using ByteMatches = decltype(ByteBlock{} == 0);

inline ByteBlock load_block(const char* at) {
  ByteBlock block;
  std::memcpy(&block, at, sizeof block);
  return block;
}

/// Bit i of the result tells whether byte i matched.
inline std::uint32_t bits_of(ByteMatches matches) {
#ifdef __SSE2__
  return _mm_movemask_epi8(reinterpret_cast<__m128i>(matches));
#else
  std::uint32_t bits = 0;
  for (int i = 0; i < block_bytes; ++i) bits |= (matches[i] & 1U) << i;
  return bits;
#endif
}

}  // namespace keel
