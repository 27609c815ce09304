#pragma once

#include <cstdint>
#include <keel/message.hpp>
#include <string>
#include <string_view>

#include "broker/produce/system_properties.hpp"

namespace keel::broker {

/// What the broker adds to a message, now or when it is retried, must always fit.
inline constexpr std::size_t max_sent_properties_bytes = max_properties_bytes - 1'024;
/// A consumer that sends a message to its retry topic has added some of that itself.
inline constexpr std::size_t max_resent_properties_bytes = max_properties_bytes - 256;

/// Gives a new message its checksum and the properties that RocketMQ's clients expect.
///
/// Threading: one caller at a time.
class MessageStamper {
 public:
  explicit MessageStamper(std::string_view cluster);

  /// The result's properties last until the next call.
  Message operator()(Message message, const SystemProperties& properties);

 private:
  std::string constant_properties_;
  std::uint64_t key_prefix_;
  std::uint64_t keys_made_ = 0;
  std::string properties_;
};

}  // namespace keel::broker
