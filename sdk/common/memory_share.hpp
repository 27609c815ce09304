#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <keel/memory.hpp>
#include <keel/result.hpp>
#include <limits>
#include <memory>
#include <string>

namespace keel {

/// The part of the node's memory budget that one user holds, such as one thread's buffers.
///
/// A share may grow into the budget's free room, except for the last eighth, so that clients which
/// fill the buffers cannot make the broker refuse others their filters and leases. It may always
/// hold `guaranteed` bytes, so that a broker whose state fills the budget can still be reached.
///
/// Threading: any thread.
class MemoryShare {
 public:
  MemoryShare(MemoryBudget& budget, std::size_t guaranteed,
              std::size_t most = std::numeric_limits<std::size_t>::max())
      : budget_(budget), guaranteed_(std::min(guaranteed, most)), most_(most) {}
  MemoryShare(const MemoryShare&) = delete;
  MemoryShare& operator=(const MemoryShare&) = delete;
  ~MemoryShare() { budget_.release(used()); }

  std::size_t used() const { return used_.load(std::memory_order_relaxed); }
  std::size_t most() const { return most_; }

  /// How much it may hold now, which falls as others take more.
  std::size_t allowance() const {
    const std::size_t shared = budget_.limit() - (budget_.limit() / 8);
    const std::size_t all = budget_.used();
    const std::size_t others = all - std::min(all, used());
    return std::clamp(shared - std::min(shared, others), guaranteed_, most_);
  }

  /// Fails with `limit_reached` if it may not hold so many more bytes. `what` is what needs them.
  Status check_room(std::size_t bytes, std::string_view what) const {
    if (used() + bytes <= allowance()) return {};
    return Error{Cause::limit_reached,
                 "the node's memory budget of " + std::to_string(budget_.limit() >> 20) +
                     " MiB has no room for " + std::string{what} +
                     ". Try again later, or give the node more memory (broker.max_memory)."};
  }

  void charge(std::size_t bytes) {
    used_.fetch_add(bytes, std::memory_order_relaxed);
    budget_.charge(bytes);
  }

  void release(std::size_t bytes) {
    used_.fetch_sub(bytes, std::memory_order_relaxed);
    budget_.release(bytes);
  }

  /// Charges the bytes until the result is destroyed, which must be before this share is.
  [[nodiscard]] std::shared_ptr<void> hold(std::size_t bytes) {
    charge(bytes);
    return {this, [bytes](MemoryShare* share) { share->release(bytes); }};
  }

 private:
  MemoryBudget& budget_;
  const std::size_t guaranteed_;
  const std::size_t most_;
  std::atomic<std::size_t> used_ = 0;
};

}  // namespace keel
