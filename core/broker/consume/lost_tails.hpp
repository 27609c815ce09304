// Remembers where the queues ended when the log came back shorter, as after a power cut.
#pragma once

#include <optional>

#include "broker/log/writer.hpp"

namespace keel::broker {

/// Notes where every used queue ends. Call it after such a recovery, before the first send.
Status record_lost_tail(Writer& writer, const Storage& storage);

/// The epoch of the latest loss, or zero.
Epoch last_loss(const State& state);

/// The epoch before the first loss of the last few minutes. The record of a reader can be lost with
/// the rest while it runs on, and it is back within that time.
std::optional<Epoch> epoch_before_recent_loss(const State& state, TimeMs now);

/// The earliest place at which the queue has come back shorter after this epoch.
std::optional<QueueOffset> recovered_end(const State& state, QueueKey queue, Epoch after,
                                         QueueOffset queue_start, TimeMs now);

}  // namespace keel::broker
