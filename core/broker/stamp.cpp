#include "broker/stamp.hpp"

#include <fmt/core.h>

#include <random>

#include "broker/log/queue_keys.hpp"

namespace keel::broker {
namespace {

constexpr std::string_view cluster_property = "CLUSTER";
constexpr std::string_view region_property = "MSG_REGION";
constexpr std::string_view trace_property = "TRACE_ON";

/// A message that a consumer sends on still carries these from its first journey.
bool is_left_over(std::string_view name) {
  return name == cluster_property || name == region_property || name == trace_property ||
         name == "POP_CK";
}

std::uint64_t random_number() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>{}(source);
}

}  // namespace

Stamp::Stamp(std::string_view cluster) : key_prefix_(random_number()) {
  append_property(constant_properties_, cluster_property, cluster);
  append_property(constant_properties_, region_property, "DefaultRegion");
  append_property(constant_properties_, trace_property, "true");
}

Message Stamp::operator()(Message message) {
  properties_ = constant_properties_;
  bool has_unique_key = false;
  for (std::string_view rest = message.properties; const auto next = next_property(rest);) {
    if (is_left_over(next->name)) continue;
    has_unique_key = has_unique_key || next->name == property::unique_key;
    append_property(properties_, next->name, next->value);
  }
  if (!has_unique_key) {
    append_property(properties_, property::unique_key,
                    fmt::format("{:016X}{:016X}", key_prefix_, ++keys_made_));
  }
  message.properties = properties_;
  message.body_crc = crc32(message.body) & 0x7FFF'FFFF;  // Java compares it as a signed number.
  return message;
}

}  // namespace keel::broker
