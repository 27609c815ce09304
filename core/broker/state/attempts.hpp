#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace keel::broker {

/// For counts that a client can set: it stays within what a record can hold.
inline std::int32_t add_attempts(std::int32_t attempts, std::int32_t more) {
  constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
  return static_cast<std::int32_t>(
      std::clamp<std::int64_t>(std::int64_t{attempts} + more, 0, most));
}

}  // namespace keel::broker
