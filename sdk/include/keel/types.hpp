// The numbers by which Keel names places and moments.
#pragma once

#include <cstdint>
#include <map>

namespace keel {

/// A place in the log. Positions only grow and are never reused, so one also names a record.
using Position = std::uint64_t;

/// A record's number within its queue: 0, 1, 2 and so on, with no gaps.
using QueueOffset = std::int64_t;

/// One leader's period of writing. Every writable start opens a higher one.
using Epoch = std::uint32_t;

/// Milliseconds since the Unix epoch.
using TimeMs = std::int64_t;

using OffsetsByQueue = std::map<std::int32_t, QueueOffset>;

/// A queue holds the offsets from `start` up to but not including `end`.
struct QueueBounds {
  QueueOffset start = 0;
  QueueOffset end = 0;
  bool operator==(const QueueBounds&) const = default;
};

}  // namespace keel
