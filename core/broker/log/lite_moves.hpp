// Moves a group within a lite topic, as a reset or a subscription's seek does.
#pragma once

#include "broker/log/writer.hpp"

namespace keel::broker {

/// Ends the group's leases there, and records what it skips. `rows_left` is as in `cancel_leases`.
void stage_lite_move(Writer& writer, GroupQueue reader, QueueOffset target, int& rows_left);

/// Where a lite topic goes when its parent's queues go to `targets`. Nothing if none of its
/// messages is in one of those queues.
std::optional<QueueOffset> lite_reset_target(const State& state, QueueKey queue,
                                             const OffsetsByQueue& targets);

}  // namespace keel::broker
