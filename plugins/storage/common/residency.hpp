#pragma once

#include <span>

#include "common/layout.hpp"

namespace keel::storage {

/// Tells, for one read, whether records can be had without waiting for the disk. The kernel may
/// drop a page at any time, so the answer is a good guess and no promise.
class Residency {
 public:
  /// About the first of `entries`. The rest let one question to the kernel cover several.
  bool holds_first(const Layout& layout, std::span<const QueueEntry> entries);

 private:
  Position resident_until_ = 0;
};

}  // namespace keel::storage
