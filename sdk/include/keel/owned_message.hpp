#pragma once

#include <keel/message.hpp>
#include <string>

namespace keel {

/// A copy of a message that owns its texts.
struct OwnedMessage {
  explicit OwnedMessage(const Message& message)
      : numbers(message), topic(message.topic), properties(message.properties), body(message.body) {
    numbers.topic = numbers.properties = numbers.body = {};
  }

  Message view() const {
    Message message = numbers;
    message.topic = topic;
    message.properties = properties;
    message.body = body;
    return message;
  }

  /// All fields but the three texts.
  Message numbers;
  std::string topic;
  std::string properties;
  std::string body;
};

}  // namespace keel
