#pragma once

#include <keel/message.hpp>
#include <string_view>

#include "common/text.hpp"

namespace keel::broker {

/// The properties by which a message can be found.
struct MessageKeys {
  std::string_view tag;
  std::string_view keys;  // Separated by spaces.
  std::string_view unique_key;
  std::string_view lite_topic;

  static MessageKeys of(const Message& message) {
    MessageKeys found;
    for (std::string_view rest = message.properties; const auto next = next_property(rest);) {
      found.note(*next);
    }
    return found;
  }

  void note(const Property& seen) {
    if (seen.name == property::tag) tag = seen.value;
    if (seen.name == property::keys) keys = seen.value;
    if (seen.name == property::unique_key) unique_key = seen.value;
    if (seen.name == property::lite_topic) lite_topic = seen.value;
  }

  /// Whether it is the unique key or one of the others.
  bool has(std::string_view key) const { return unique_key == key || includes_key(keys, key); }

  /// The unique key too.
  void for_each_key(const auto& visit) const {
    if (!unique_key.empty()) visit(unique_key);
    for (std::string_view rest = keys; !rest.empty();) {
      const std::string_view key = take_until(rest, ' ');
      if (!key.empty()) visit(key);
    }
  }
};

}  // namespace keel::broker
