#pragma once

#include <keel/result.hpp>
#include <keel/types.hpp>
#include <optional>

#include "broker/deferred/delay_levels.hpp"
#include "broker/log/log_clock.hpp"
#include "broker/produce/system_properties.hpp"
#include "broker/state/message_type.hpp"

namespace keel::broker {

/// What a sender asks for through a message's properties.
struct DeliveryMode {
  MessageType type = MessageType::normal;
  /// For a delayed message: its timer's due time, unless that time has passed.
  /// For a transaction: when it is first checked, if the sender chose.
  std::optional<TimeMs> due = {};
  /// Only for a message of that type.
  std::int32_t priority = 0;
};

/// Refuses what cannot be honoured in full. `now` is a log time.
Result<DeliveryMode> read_delivery_mode(const SystemProperties& properties,
                                        const DelayLevels& levels, TimeMs now,
                                        const LogClock& clock);

}  // namespace keel::broker
