#pragma once

#include <keel/properties.hpp>
#include <string_view>

namespace keel::broker {

/// The properties of a new message that the broker acts on, found in one pass.
struct Marks {
  std::string_view unique_key;
  std::string_view message_group;
  std::string_view delay_level;
  std::string_view delay_seconds;
  std::string_view delay_ms;
  std::string_view deliver_at;
  std::string_view transactional;
  std::string_view producer_group;
  std::string_view first_check_seconds;
  bool has_left_overs = false;

  /// A message that a consumer sends on still carries these from its first journey.
  static bool is_left_over(std::string_view name) {
    return name == "CLUSTER" || name == "MSG_REGION" || name == "TRACE_ON" || name == "POP_CK";
  }

  static Marks of(std::string_view properties) {
    Marks marks;
    while (const auto next = next_property(properties)) {
      const auto& [name, value] = *next;
      if (name == property::unique_key) marks.unique_key = value;
      if (name == property::message_group) marks.message_group = value;
      if (name == property::delay_level) marks.delay_level = value;
      if (name == property::delay_seconds) marks.delay_seconds = value;
      if (name == property::delay_ms) marks.delay_ms = value;
      if (name == property::deliver_at) marks.deliver_at = value;
      if (name == property::transactional) marks.transactional = value;
      if (name == property::producer_group) marks.producer_group = value;
      if (name == property::first_check_seconds) marks.first_check_seconds = value;
      if (is_left_over(name)) marks.has_left_overs = true;
    }
    return marks;
  }
};

}  // namespace keel::broker
