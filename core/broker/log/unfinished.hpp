// What a consumer group has yet to finish of a queue: unread messages, leased ones, and dead
// letters that have not been redriven.
#pragma once

#include <optional>

#include "broker/state/state.hpp"

namespace keel::broker {

/// The lowest unfinished offset from `from` on. It may lie past the queue's end. Nothing if the
/// group does not read the queue.
std::optional<QueueOffset> first_unfinished(const State& state, GroupQueue reader,
                                            QueueOffset from);

std::int64_t count_unfinished(const State& state, GroupQueue reader, QueueBounds range);

}  // namespace keel::broker
