#pragma once

#include <keel/message.hpp>
#include <string>

#include "verdict.hpp"

namespace keel::rpc {

/// A copy of a message that the broker lent, to convert once its locks are released.
class KeptMessage {
 public:
  explicit KeptMessage(const Message& message)
      : numbers_(message),
        topic_(message.topic),
        properties_(message.properties),
        body_(message.body) {}

  const std::string& topic() const { return topic_; }
  /// Its texts are not valid.
  const Message& numbers() const { return numbers_; }

  /// Decompressed and with an MD5 digest, the one form that every client reads.
  void move_into(v2::Message& out, const std::string& store_host) &&;

 private:
  Message numbers_;
  std::string topic_;
  std::string properties_;
  std::string body_;
};

}  // namespace keel::rpc
