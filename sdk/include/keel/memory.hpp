// The one memory budget of a node.
#pragma once

#include <atomic>
#include <cstddef>
#include <limits>

namespace keel {

/// Counts the bytes that clients can make a node hold: buffers, waiting requests, replies, compiled
/// filters and state. Whoever finds no room pushes back, or refuses and names the reason.
///
/// Threading: any thread.
class MemoryBudget {
 public:
  explicit MemoryBudget(std::size_t limit_bytes = std::numeric_limits<std::size_t>::max() / 2)
      : limit_(limit_bytes) {}

  std::size_t limit() const { return limit_; }
  std::size_t used() const { return used_.load(std::memory_order_relaxed); }
  bool has_room_for(std::size_t bytes) const { return used() + bytes <= limit_; }

  /// Always counts the bytes, since they may be in use already. Ask `has_room_for` first.
  void charge(std::size_t bytes) { used_.fetch_add(bytes, std::memory_order_relaxed); }
  void release(std::size_t bytes) { used_.fetch_sub(bytes, std::memory_order_relaxed); }

 private:
  const std::size_t limit_;
  std::atomic<std::size_t> used_ = 0;
};

}  // namespace keel
