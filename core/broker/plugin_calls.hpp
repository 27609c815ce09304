// Small helpers for calling the plugins whose tables are plain C.
#pragma once

#include <cstring>
#include <span>
#include <string_view>

#include "broker/blueprint.hpp"
#include "common/text.hpp"

namespace keel::broker {

template <typename Table>
const Table& table_of(const HostedPlugin& plugin) {
  return *static_cast<const Table*>(plugin.descriptor->table);
}

/// Does not rely on the plugin to have ended the text.
inline std::string_view reason_in(const keel_error& error) {
  const std::string_view text{error.text, strnlen(error.text, sizeof error.text)};
  return text.empty() ? "it gave no reason" : text;
}

/// By name or by alias; null if none is loaded.
inline const HostedPlugin* find_plugin(std::span<const HostedPlugin> plugins,
                                       std::string_view name) {
  for (const HostedPlugin& plugin : plugins) {
    if (name == plugin.descriptor->name) return &plugin;
  }
  for (const HostedPlugin& plugin : plugins) {
    if (plugin.descriptor->aliases == nullptr) continue;
    for (std::string_view rest = plugin.descriptor->aliases; !rest.empty();) {
      if (take_until(rest, '|') == name) return &plugin;
    }
  }
  return nullptr;
}

}  // namespace keel::broker
