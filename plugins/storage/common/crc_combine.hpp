#pragma once

#include <cstdint>

namespace keel::storage {

/// The CRC-32 of two texts joined, from the CRC-32 of each and the size of the second.
///
/// zlib has such a function, but it goes bit by bit, and takes longer than checksumming a small
/// message again. This one takes a few nanoseconds.
std::uint32_t combine_crc32(std::uint32_t first, std::uint32_t second, std::uint32_t second_bytes);

}  // namespace keel::storage
