#pragma once

#include <keel/properties.hpp>
#include <string_view>

#include "broker/state/message_keys.hpp"
#include "common/property_scan.hpp"

namespace keel::broker {

/// The properties of a new message that the broker acts on, found in one pass.
struct SystemProperties {
  MessageKeys keys;
  std::string_view message_group;
  std::string_view delay_level;
  std::string_view delay_seconds;
  std::string_view delay_ms;
  std::string_view deliver_at;
  std::string_view priority;
  std::string_view transactional;
  std::string_view producer_group;
  std::string_view first_check_seconds;
  bool has_stale_ones = false;

  /// A message that a consumer sends again still has these from when it was first sent.
  static bool is_stale(std::string_view name) {
    return name == "CLUSTER" || name == "MSG_REGION" || name == "TRACE_ON" || name == "POP_CK";
  }

  [[gnu::flatten]] static SystemProperties of(std::string_view properties) {
    SystemProperties found;
    for_each_property(properties, [&](const Property& next) {
      const auto& [name, value] = next;
      found.keys.note(next);
      if (name == property::message_group) found.message_group = value;
      if (name == property::delay_level) found.delay_level = value;
      if (name == property::delay_seconds) found.delay_seconds = value;
      if (name == property::delay_ms) found.delay_ms = value;
      if (name == property::deliver_at) found.deliver_at = value;
      if (name == property::priority) found.priority = value;
      if (name == property::transactional) found.transactional = value;
      if (name == property::producer_group) found.producer_group = value;
      if (name == property::first_check_seconds) found.first_check_seconds = value;
      if (is_stale(name)) found.has_stale_ones = true;
    });
    return found;
  }
};

}  // namespace keel::broker
