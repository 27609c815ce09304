#pragma once

#include <atomic>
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

/// Gives a new message the properties that RocketMQ's clients expect.
///
/// Threading: any thread.
class MessageStamper {
 public:
  explicit MessageStamper(std::string_view cluster);

  /// Writes the message's new properties to `out`. If it has to make a unique key, it points
  /// `found` at that.
  void stamp(std::string_view sent, SystemProperties& found, std::string& out);

 private:
  std::string constant_properties_;
  const std::uint64_t key_prefix_;
  std::atomic<std::uint64_t> keys_made_ = 0;
};

}  // namespace keel::broker
