#pragma once

#include <span>

#include "common/layout.hpp"

namespace keel::storage {

/// Tells, for one read, whether records can be had without waiting for the disk. The kernel may
/// drop a page at any time, so the answer is a good guess and no promise.
class Residency {
 public:
  /// Whether the first of `entries` is in memory. The rest let one call of mincore cover several
  /// records.
  bool holds_first(const Layout& layout, std::span<const QueueEntry> entries);

 private:
  Position resident_until_ = 0;
  /// These grow with each call, so that a short read checks few pages and a long one makes few
  /// calls. The first call covers a usual pull.
  std::size_t probe_entries_ = 32;
  std::size_t probe_bytes_ = std::size_t{512} << 10;
};

}  // namespace keel::storage
