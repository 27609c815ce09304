#pragma once

#include <keel/result.hpp>
#include <keel/types.hpp>
#include <optional>

#include "broker/delay_levels.hpp"
#include "broker/message_type.hpp"
#include "broker/produce/marks.hpp"

namespace keel::broker {

/// What a sender asks for through a message's properties.
struct Intent {
  MessageType type = MessageType::normal;
  /// For a delayed message: when it is delivered, unless that time has passed.
  /// For a transaction: when it is first checked, if the sender chose.
  std::optional<TimeMs> due = {};
};

/// Refuses what cannot be honoured in full.
Result<Intent> read_intent(const Marks& marks, const DelayLevels& levels, TimeMs now);

}  // namespace keel::broker
