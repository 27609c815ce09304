// The settings of RocketMQ's topics and groups that mean nothing to Keel. Tools expect to read back
// what they wrote, so each is kept as an attribute that replies do not show as one.
#pragma once

#include <array>
#include <map>
#include <span>
#include <string>

#include "remoting/json_writer.hpp"

namespace keel::remoting {

struct InertSetting {
  std::string_view name;
  /// RocketMQ's default, which also tells the type.
  std::string_view fallback;
};

inline constexpr std::string_view inert_prefix = "keel.inert.";

inline constexpr auto inert_topic_settings =
    std::to_array<InertSetting>({{"topicFilterType", "SINGLE_TAG"}, {"topicSysFlag", "0"}});

inline constexpr auto inert_group_settings =
    std::to_array<InertSetting>({{"brokerId", "0"},
                                 {"consumeFromMinEnable", "true"},
                                 {"consumeTimeoutMinute", "15"},
                                 {"groupSysFlag", "0"},
                                 {"whichBrokerWhenConsumeSlowly", "1"}});

/// `given(name)` is the new value as text, or empty to leave the setting as it is.
void keep_inert_settings(std::span<const InertSetting> settings,
                         std::map<std::string, std::string>& attributes, const auto& given) {
  for (const auto& [name, fallback] : settings) {
    const std::string key = std::string{inert_prefix}.append(name);
    const std::string_view value = given(name);
    if (value == fallback) {
      attributes.erase(key);
    } else if (!value.empty()) {
      attributes[key] = value;
    }
  }
}

inline void write_inert_settings(JsonWriter& json, std::span<const InertSetting> settings,
                                 const std::map<std::string, std::string>& attributes) {
  for (const auto& [name, fallback] : settings) {
    const auto kept = attributes.find(std::string{inert_prefix}.append(name));
    const std::string_view value = kept == attributes.end() ? fallback : kept->second;
    // A value of the wrong type would keep Java from reading the whole list.
    if (const auto usual = parse_scalar<std::int32_t>(fallback)) {
      json.member(name, parse_scalar<std::int32_t>(value).value_or(*usual));
    } else if (fallback == "true") {
      json.member(name, value != "false");
    } else {
      json.member(name, value == "MULTI_TAG" ? value : fallback);
    }
  }
}

}  // namespace keel::remoting
