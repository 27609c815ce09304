#include "kernel/plugin_id.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernel/text.hpp"

namespace keel::kernel {

const std::vector<std::string>& kind_names() {
  static const std::vector<std::string> names{plugin_kinds.begin(), plugin_kinds.end()};
  return names;
}

std::optional<keel_plugin_kind> find_kind(std::string_view name) {
  const auto found = std::ranges::find(kind_names(), name);
  if (found == kind_names().end()) return std::nullopt;
  return KEEL_PLUGIN_TRANSPORT + static_cast<keel_plugin_kind>(found - kind_names().begin());
}

Result<PluginId> PluginId::make(keel_plugin_kind kind, std::string_view name) {
  if (kind < KEEL_PLUGIN_TRANSPORT || kind > std::ssize(plugin_kinds)) {
    return Error{Cause::invalid_argument, fmt::format("{} is not a kind of plugin.", kind)};
  }
  if (name.empty() ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string_view::npos) {
    return Error{
        Cause::invalid_argument,
        fmt::format("\"{}\" cannot name a plugin. Use lower-case letters, digits and underscores.",
                    name)};
  }
  return PluginId{kind, name};
}

Result<PluginId> PluginId::parse(std::string_view title) {
  const std::size_t dot = title.find('.');
  if (dot == std::string_view::npos) {
    return Error{Cause::invalid_argument,
                 fmt::format("\"{}\" is not KIND.NAME, where KIND is one of: {}.", title,
                             join(kind_names(), ", "))};
  }
  const std::string_view kind_name = title.substr(0, dot);
  if (const auto kind = find_kind(kind_name)) return make(*kind, title.substr(dot + 1));
  return Error{Cause::invalid_argument, fmt::format("\"{}\" is not a kind of plugin. {}", kind_name,
                                                    suggest(kind_name, kind_names()))};
}

const std::string& PluginId::kind_name() const {
  return kind_names()[kind_ - KEEL_PLUGIN_TRANSPORT];
}

}  // namespace keel::kernel
