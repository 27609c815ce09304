// What the tables keel_message and keel_send have in common.
#pragma once

#include <keel/host.hpp>
#include <keel/message.hpp>
#include <keel/properties.hpp>
#include <optional>
#include <string>

#include "compression/decompress.hpp"

namespace keel::broker {

/// The `self` of such a table, or its base.
struct MessageAccess {
  static int next_property(void* self, std::size_t* cursor, keel_bytes* name,
                           keel_bytes* value) noexcept {
    const std::string_view all = static_cast<MessageAccess*>(self)->message.properties;
    std::string_view rest = all.substr(std::min(*cursor, all.size()));
    const std::optional<Property> next = keel::next_property(rest);
    *cursor = all.size() - rest.size();
    if (!next) return 0;
    *name = to_bytes(next->name);
    *value = to_bytes(next->value);
    return 1;
  }

  static int body(void* self, keel_bytes* body) noexcept {
    auto& [message, decompressed] = *static_cast<MessageAccess*>(self);
    if ((message.system_flags & system_flag::compressed) == 0) {
      *body = to_bytes(message.body);
      return 1;
    }
    if (!decompressed) decompressed = compression::decompress(message);
    if (!decompressed) return 0;
    *body = to_bytes(*decompressed);
    return 1;
  }

  const Message& message;
  std::optional<std::string> decompressed = {};
};

}  // namespace keel::broker
