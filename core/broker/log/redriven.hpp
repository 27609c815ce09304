// Records which of a consumer group's dead letters have been redriven. Those that were discarded
// count as redriven, and have a second record.
//
// `reader` is always a consumer group and a queue of its own dead-letter topic. The dead letters
// below its offset there count as redriven too, because that is all that format 1 recorded.
#pragma once

#include <span>

#include "broker/log/writer.hpp"

namespace keel::broker {

/// The first offset from `from` on that has not been redriven. It may be the queue's end.
QueueOffset first_not_redriven(const State& state, GroupQueue reader, QueueOffset from = 0);

inline bool is_redriven(const State& state, GroupQueue reader, QueueOffset offset) {
  return first_not_redriven(state, reader, offset) != offset;
}

/// The offset after the last one below `end` that has not been redriven, or else zero.
QueueOffset end_of_not_redriven(const State& state, GroupQueue reader, QueueOffset end);

/// Only a group's own dead letters are ever redriven, so for any other queue it counts them all.
std::int64_t count_not_redriven(const State& state, GroupQueue reader, QueueBounds range);

bool is_discarded(const State& state, GroupQueue reader, QueueOffset offset);

/// `offsets` are sorted, and `start` is the queue's first. Call at most one of these, once, for a
/// reader between two flushes.
void stage_redriven(Writer& writer, GroupQueue reader, std::span<const QueueOffset> offsets,
                    QueueOffset start);
void stage_discarded(Writer& writer, GroupQueue reader, std::span<const QueueOffset> offsets,
                     QueueOffset start);

}  // namespace keel::broker
