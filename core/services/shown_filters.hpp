// A group's filter is in the file and not in the log. Tools see it as an attribute of the group.
#pragma once

#include "broker/hosting/filters.hpp"
#include "broker/state/errors.hpp"
#include "common/lite_rules.hpp"

namespace keel::services {

inline constexpr const char* filter_attribute = "keel.filter";

inline void show_filter(const broker::Filters& filters, std::string_view group,
                        GroupConfig& config) {
  if (const auto bound = filters.bind(group, {}, {}))
    config.attributes[filter_attribute] = bound->text;
}

/// For settings that a tool wants to store. Tools send back what they were shown.
inline Status take_out_filter(const broker::Filters& filters, std::string_view group,
                              GroupConfig& config) {
  const auto bound = filters.bind(group, {}, {});
  if (bound && !lite_parent(config).empty()) return broker::filter_on_lite_group(group);
  const auto given = config.attributes.extract(filter_attribute);
  if (!given || (bound && given.mapped() == bound->text)) return {};
  return broker::fail(
      Cause::invalid_argument,
      "only the broker's file can bind a group to a filter. Set filter under [groups.{:.200}].",
      group);
}

}  // namespace keel::services
