#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <keel/message.hpp>

namespace keel::broker {

/// What one reply may still take, and how much work may still go into it.
struct ReadBudget {
  std::int32_t messages = 0;
  std::size_t bytes = 0;
  std::size_t examined_bytes = std::size_t{4} << 20;
  bool reply_is_empty = true;

  /// Keeps the client's limits within the broker's own.
  static ReadBudget for_reply(std::int32_t max_messages, std::size_t max_bytes) {
    constexpr std::int32_t max_reply_messages = 1'024;
    constexpr std::size_t max_reply_bytes = std::size_t{256} << 10;
    return {.messages = std::clamp(max_messages, 1, max_reply_messages),
            .bytes = std::min(max_bytes, max_reply_bytes)};
  }

  bool is_spent() const { return messages <= 0 || examined_bytes == 0; }

  /// Returns false, and spends the rest, if the message does not fit. The first always fits.
  bool take(const Message& message) {
    const std::size_t size = size_of(message);
    if (size > bytes && !reply_is_empty) {
      messages = 0;
      return false;
    }
    reply_is_empty = false;
    bytes -= std::min(size, bytes);
    messages = bytes == 0 ? 0 : messages - 1;
    return true;
  }

  void examine(const Message& message) {
    examined_bytes -= std::min(size_of(message), examined_bytes);
  }

  static std::size_t size_of(const Message& message) {
    constexpr std::size_t fixed_fields = 91;
    return fixed_fields + message.body.size() + message.topic.size() + message.properties.size();
  }
};

}  // namespace keel::broker
