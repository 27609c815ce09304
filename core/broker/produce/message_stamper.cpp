#include "broker/produce/message_stamper.hpp"

#include <fmt/core.h>

#include "common/random_number.hpp"

namespace keel::broker {

MessageStamper::MessageStamper(std::string_view cluster) : key_prefix_(random_number()) {
  append_property(constant_properties_, "CLUSTER", cluster);
  append_property(constant_properties_, "MSG_REGION", "DefaultRegion");
  append_property(constant_properties_, "TRACE_ON", "true");
}

void MessageStamper::stamp(std::string_view sent, SystemProperties& found, std::string& out) {
  out = constant_properties_;
  if (found.has_stale_ones) {
    while (const auto next = next_property(sent)) {
      if (!SystemProperties::is_stale(next->name)) append_property(out, next->name, next->value);
    }
  } else {
    out += sent;
    if (out.back() != '\x02') out += '\x02';
  }
  if (!found.keys.unique_key.empty()) return;
  const std::string key = fmt::format("{:016X}{:016X}", key_prefix_, ++keys_made_);
  append_property(out, property::unique_key, key);
  found.keys.unique_key = std::string_view{out}.substr(out.size() - 1 - key.size(), key.size());
}

}  // namespace keel::broker
