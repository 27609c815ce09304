// Moves a group within a lite topic, as a reset or a subscription's seek does.
#pragma once

#include "broker/log/writer.hpp"

namespace keel::broker {

/// Ends the group's leases there, and records what it skips. `rows_left` is as in `cancel_leases`.
void stage_lite_move(Writer& writer, GroupQueue reader, QueueOffset target, int& rows_left);

}  // namespace keel::broker
