// Look-ups in the tables of lite topics. None of them reads a message.
#pragma once

#include <keel/function_ref.hpp>
#include <optional>

#include "broker/state/state.hpp"

namespace keel::broker {

std::optional<QueueKey> find_lite_queue(const State& state, TopicId parent, std::string_view name);

inline auto lite_places_of(const State& state, QueueKey queue) {
  return state.lite_places.between({queue, 0}, {queue + 1, 0});
}

/// The offset after the lite topic's last message, committed or not.
QueueOffset lite_end(const State& state, QueueKey queue);

/// Gives a queue of the parent an offset that divides its messages.
using ParentOffsets = FunctionRef<QueueOffset(QueueKey)>;

/// The lite topic's first message that lies at or after those offsets, or else its end. Its cost
/// follows the number of earlier messages, and that of the second function the number of later
/// ones.
QueueOffset first_lite_offset_from(const State& state, QueueKey queue, ParentOffsets offsets);
QueueOffset lite_end_before(const State& state, QueueKey queue, ParentOffsets offsets);

/// Where a message of a lite topic is stored.
struct ParentPlace {
  QueueOffset lite_offset = 0;
  QueueKey queue = 0;
  QueueOffset offset = 0;
};

/// Of the first message from this offset on that the index has.
std::optional<ParentPlace> parent_place(const State& state, QueueKey queue, QueueOffset from);

std::optional<QueueOffset> lite_offset_of(const State& state, QueueKey queue, QueueKey parent_queue,
                                          QueueOffset parent_offset);

/// Which of a topic's lite topics a group has to finish.
enum class LiteReading : std::uint8_t {
  /// It is no lite group of that topic.
  none,
  /// Those that it has an offset in, because a member has subscribed to them.
  subscribed,
  /// As for a wildcard group, and for a lite group's own retry topic.
  all,
};

LiteReading lite_reading(const State& state, GroupId group, TopicId topic);

/// The first lite topic from `from` on, in that key's topic, that the group has to finish.
std::optional<QueueKey> next_lite_reader(const State& state, GroupQueue from);

/// The group's offset in a lite topic. Until it has one, its offsets in the parent's queues say
/// where it starts. Those are set when it first asks, and by a reset.
QueueOffset lite_position(const State& state, GroupQueue reader);

}  // namespace keel::broker
