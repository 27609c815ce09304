// What the requests that change topics and groups have in common.
#pragma once

#include <keel/services/catalog.hpp>
#include <map>
#include <string>

#include "common/retention_changes.hpp"
#include "handlers/common.hpp"
#include "remoting/inert_settings.hpp"

namespace keel::remoting {

using Attributes = std::map<std::string, std::string>;

/// Each key of `edits` reads "+name" or "-name". The dashboard posts back what it has read, so a
/// bare name is fine if its value is unchanged.
inline Status apply_attribute_edits(Attributes& attributes, JsonValue edits) {
  for (const auto& [key, value] : edits.members()) {
    const std::string_view edit = key.text();
    if (edit.size() > 1 && edit.front() == '+') {
      attributes[std::string{edit.substr(1)}] = value.text();
    } else if (edit.starts_with('-')) {
      attributes.erase(std::string{edit.substr(1)});
    } else if (const auto known = attributes.find(std::string{edit});
               known == attributes.end() || known->second != value.text()) {
      return Error{
          Cause::invalid_argument,
          fmt::format(R"(cannot read attribute "{:.200}". Write +key to set it, or -key.)", edit)};
    }
  }
  return {};
}

inline void write_attributes(JsonWriter& json, const Attributes& attributes) {
  json.key("attributes").begin_object();
  for (const auto& [key, value] : attributes) {
    if (!key.starts_with(inert_prefix)) json.member(key, value);
  }
  json.end_object();
}

/// Leaves the setting as it is if the object lacks that member.
template <typename T>
Status read_setting(JsonValue object, std::string_view key, T& setting) {
  const JsonValue given = object[key];
  const std::optional<T> value = given.as<T>();
  if (value) setting = *value;
  if (value || given.is_null()) return {};
  return Error{Cause::invalid_argument,
               fmt::format(R"("{:.200}" is not a valid {})", given.text(), key)};
}

/// Reads each entry of a request's list with `read(call, entry)`.
template <typename Config>
Result<NamedConfigs<Config>> read_configs(const Call& call, JsonValue list,
                                          std::string_view name_key,
                                          Result<Config> (*read)(const Call&, JsonValue)) {
  constexpr std::size_t max_entries = 10'000;
  const std::vector<JsonValue> entries = list.items();
  if (entries.empty() || entries.size() > max_entries) {
    return Error{Cause::invalid_argument, fmt::format("the list has {} entries. Send 1 to {}.",
                                                      entries.size(), max_entries)};
  }
  NamedConfigs<Config> configs;
  for (const JsonValue entry : entries) {
    Result<Config> config = read(call, entry);
    if (!config) return config.error();
    configs.emplace_back(entry[name_key].text(), std::move(*config));
  }
  return configs;
}

}  // namespace keel::remoting
