// A CRC is a polynomial over GF(2), in which bit 31 stands for x^0. Appending n bytes multiplies it
// by x^(8n), modulo the CRC's own polynomial.
#include "common/crc_combine.hpp"

#include <array>

namespace keel::storage {
namespace {

using CrcTable = std::array<std::uint32_t, 256>;

constexpr std::uint32_t crc_polynomial = 0xEDB8'8320;
constexpr std::uint32_t x_to_the_0 = std::uint32_t{1} << 31;
constexpr std::uint32_t x_to_the_8 = x_to_the_0 >> 8;

/// What the eight highest terms become when they are multiplied by x^8.
constexpr CrcTable overflow = [] {
  CrcTable table{};
  for (std::uint32_t terms = 0; terms < table.size(); ++terms) {
    std::uint32_t value = terms;
    for (int bit = 0; bit < 8; ++bit) value = (value >> 1) ^ ((value & 1) * crc_polynomial);
    table[terms] = value;
  }
  return table;
}();

/// Integer multiplication does this if the factors keep only every fourth bit, because the carries
/// then fall into the gaps.
constexpr std::uint64_t multiply_without_carries(std::uint32_t a, std::uint32_t b) {
  constexpr std::uint64_t every_fourth_bit = 0x1111'1111'1111'1111;
  std::uint64_t product = 0;
#pragma GCC unroll 4
  for (unsigned lane = 0; lane < 4; ++lane) {
    std::uint64_t sum = 0;
#pragma GCC unroll 4
    for (unsigned i = 0; i < 4; ++i) {
      sum ^= (a & (every_fourth_bit << i)) * (b & (every_fourth_bit << ((lane - i) % 4)));
    }
    product |= sum & (every_fourth_bit << lane);
  }
  return product;
}

constexpr std::uint32_t multiply(std::uint32_t a, std::uint32_t b) {
  const std::uint64_t product = multiply_without_carries(a, b) << 1;
  auto high_terms = static_cast<std::uint32_t>(product);
  for (int byte = 0; byte < 4; ++byte) high_terms = (high_terms >> 8) ^ overflow[high_terms & 0xFF];
  return static_cast<std::uint32_t>(product >> 32) ^ high_terms;
}

/// Entry [i][n] is the factor for n * 256^i bytes.
constexpr std::array<CrcTable, 4> factors = [] {
  std::array<CrcTable, 4> tables{};
  std::uint32_t step = x_to_the_8;
  for (CrcTable& table : tables) {
    std::uint32_t power = x_to_the_0;
    for (std::uint32_t& factor : table) {
      factor = power;
      power = multiply(power, step);
    }
    step = power;
  }
  return tables;
}();

}  // namespace

std::uint32_t combine_crc32(std::uint32_t first, std::uint32_t second, std::uint32_t second_bytes) {
  for (const CrcTable* table = factors.data(); second_bytes != 0; second_bytes >>= 8, ++table) {
    first = multiply(first, (*table)[second_bytes & 0xFF]);
  }
  return first ^ second;
}

}  // namespace keel::storage
