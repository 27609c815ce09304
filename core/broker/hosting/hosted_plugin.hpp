// The plugins whose tables are plain C, and small helpers for calling them.
#pragma once

#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "common/call_meter.hpp"
#include "common/text.hpp"
#include "kernel/plugin_id.hpp"

namespace keel::broker {

/// A loaded plugin whose table the kernel has checked.
struct HostedPlugin {
  const keel_plugin* descriptor;
  Host host;
  /// If it is not empty, the plugin is never called, and its users get this reason.
  std::string disabled = {};
  /// Keeps `descriptor` and `host` valid for a call that outlasts the engine.
  std::shared_ptr<const void> owner = {};
};

/// A plugin that fails its calls now, because it is stuck or disabled.
struct PluginFault {
  /// As in "filter.geo".
  std::string plugin;
  /// For a person. It names the call and its expression.
  std::string reason;
};

/// As in "filter.geo".
inline std::string title_of(const HostedPlugin& plugin) {
  return std::string{kernel::name_of_kind(plugin.descriptor->kind)} + "." + plugin.descriptor->name;
}

template <typename Table>
const Table& table_of(const HostedPlugin& plugin) {
  return *static_cast<const Table*>(plugin.descriptor->table);
}

/// As in "filter_failures".
inline Counter failures_of(const HostedPlugin& plugin) {
  const std::string name = std::string{kernel::name_of_kind(plugin.descriptor->kind)} + "_failures";
  return plugin.host.counter(name.c_str(), "Calls that failed, or whose answer was not valid.");
}

/// An alert misses the first failure if its counter appears only then.
inline void start_counters(const HostedPlugin& plugin) {
  failures_of(plugin).add(0);
  CallMeter{plugin.host}.add(0, {});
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
