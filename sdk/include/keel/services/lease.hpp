#pragma once

#include <keel/services/popping.hpp>

namespace keel {

/// One delivery of one message. It holds at any master of its broker group.
struct Lease {
  LeaseId id;
  Position position = 0;

  // Only Apache's brokers need these back.
  QueueOffset first_offset = 0;
  TimeMs invisible_ms = 0;
  std::int32_t revive_queue = 0;
  std::int32_t retry_mark = 0;
  /// How often the message had come before. Only the gateway that renews the lease knows this.
  std::int32_t retries = 0;
};

}  // namespace keel
