#include "broker/produce/message_stamper.hpp"

#include <fmt/core.h>

#include <random>

#include "common/java_crc.hpp"

namespace keel::broker {
namespace {

std::uint64_t random_number() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>{}(source);
}

}  // namespace

MessageStamper::MessageStamper(std::string_view cluster) : key_prefix_(random_number()) {
  append_property(constant_properties_, "CLUSTER", cluster);
  append_property(constant_properties_, "MSG_REGION", "DefaultRegion");
  append_property(constant_properties_, "TRACE_ON", "true");
}

Message MessageStamper::operator()(Message message, const SystemProperties& properties) {
  properties_ = constant_properties_;
  if (properties.has_left_overs) {
    for (std::string_view rest = message.properties; const auto next = next_property(rest);) {
      if (!SystemProperties::is_left_over(next->name))
        append_property(properties_, next->name, next->value);
    }
  } else {
    properties_ += message.properties;
    if (properties_.back() != '\x02') properties_ += '\x02';
  }
  if (properties.unique_key.empty()) {
    append_property(properties_, property::unique_key,
                    fmt::format("{:016X}{:016X}", key_prefix_, ++keys_made_));
  }
  message.properties = properties_;
  message.body_crc = java_crc32(message.body);
  return message;
}

}  // namespace keel::broker
