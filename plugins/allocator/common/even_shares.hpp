// The two ways to share queues evenly by position alone. In both, the first members get one more.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace keel::allocator {

/// Five queues, two members: 0 0 0 1 1.
inline void share_in_runs(std::size_t member_count, std::span<std::uint32_t> owners) {
  const std::size_t share = owners.size() / member_count;
  const std::size_t left_over = owners.size() % member_count;
  auto next = owners.begin();
  for (std::uint32_t member = 0; next != owners.end(); ++member) {
    next = std::fill_n(next, share + (member < left_over ? 1 : 0), member);
  }
}

/// Five queues, two members: 0 1 0 1 0.
inline void share_in_turns(std::size_t member_count, std::span<std::uint32_t> owners) {
  for (std::size_t queue = 0; queue < owners.size(); ++queue) {
    owners[queue] = static_cast<std::uint32_t>(queue % member_count);
  }
}

}  // namespace keel::allocator
