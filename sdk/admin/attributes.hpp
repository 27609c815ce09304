// Reads the attributes of topics and groups, as brokers list them.
#pragma once

#include <keel/services/catalog.hpp>
#include <keel/services/lite_topics.hpp>
#include "admin/cluster.hpp"

namespace keel::admin {

/// Empty if it is not set.
inline std::string listed_attribute(const Json& settings, const char* name) {
  return settings.contains("attributes") ? settings["attributes"].value(name, "") : "";
}

/// `settings` may be null.
inline std::map<std::string, std::string> attributes_in(const Json& settings) {
  return settings.contains("attributes")
             ? settings["attributes"].get<std::map<std::string, std::string>>()
             : std::map<std::string, std::string>{};
}

/// Empty for an ordinary group.
inline std::string lite_parent_of(const Json& group) {
  return listed_attribute(group, lite_attribute::parent);
}

inline bool has_lite_parent(const Listing& topics, const std::string& name) {
  return topics.contains(name) &&
         listed_attribute(topics.at(name), message_type_attribute) == "LITE";
}

}  // namespace keel::admin
