#pragma once

#include <cstdint>
#include <keel/result.hpp>

#include "broker/hosting/compiled_filter.hpp"
#include "broker/log/message_reader.hpp"

namespace keel::broker {

/// The most index entries that one read passes.
inline constexpr std::size_t max_scanned_entries = 16'384;

/// What one reply may still take, and how much work may still go into it.
struct ReadBudget {
  std::int32_t messages = 0;
  std::size_t bytes = 0;
  std::size_t examined_bytes = std::size_t{4} << 20;
  bool reply_is_empty = true;
  bool only_from_memory = false;
  /// Whether the last scan passed nothing, because its first message is not in memory.
  bool needs_disk = false;

  /// Within the broker's own limits on a reply.
  static ReadBudget for_reply(std::int32_t max_messages, std::size_t max_bytes);

  bool is_spent() const { return messages <= 0 || examined_bytes == 0; }

  /// False, and spends the rest, if the message does not fit. The first always does.
  bool take(const Message& message);
  void examine(const Message& message);
};

/// Passes the queue's matching messages to `take`, from offset `from` until the budget is spent
/// or `take` declines one, and returns where to continue. It stops short of a message that it
/// cannot read or judge, and fails only if that is the first.
Result<QueueOffset> scan(const MessageReader& messages, QueueKey queue, QueueOffset from,
                         CompiledFilter* selector, ReadBudget& budget,
                         FunctionRef<bool(const Message&)> take);

}  // namespace keel::broker
