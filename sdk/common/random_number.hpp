#pragma once

#include <cstdint>
#include <random>

namespace keel {

/// For a name or an identity that no other process may have. It is never zero, which means "none".
inline std::uint64_t random_number() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>{1}(source);
}

}  // namespace keel
