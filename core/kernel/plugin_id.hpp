#pragma once

#include <keel/plugin.h>

#include <array>
#include <keel/result.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace keel::kernel {

/// In the order of their numbers, from KEEL_PLUGIN_TRANSPORT on.
inline constexpr auto plugin_kinds =
    std::to_array<std::string_view>({"transport", "storage", "filter", "allocator", "replication",
                                     "interceptor", "authenticator", "archive"});

constexpr std::string_view name_of_kind(keel_plugin_kind kind) {
  return plugin_kinds.at(kind - KEEL_PLUGIN_TRANSPORT);
}

const std::vector<std::string>& kind_names();

std::optional<keel_plugin_kind> find_kind(std::string_view name);

/// These kinds can also be replaced while a node runs.
inline bool has_c_table(keel_plugin_kind kind) {
  return kind == KEEL_PLUGIN_FILTER || kind == KEEL_PLUGIN_ALLOCATOR ||
         kind == KEEL_PLUGIN_INTERCEPTOR || kind == KEEL_PLUGIN_AUTHENTICATOR;
}

/// Names a plugin. Its name is safe as part of a file name.
class PluginId {
 public:
  static Result<PluginId> make(keel_plugin_kind kind, std::string_view name);

  /// Reads "storage.commitlog".
  static Result<PluginId> parse(std::string_view title);

  keel_plugin_kind kind() const { return kind_; }
  const std::string& kind_name() const;
  const std::string& name() const { return name_; }

  /// "storage.commitlog"
  std::string title() const { return kind_name() + "." + name_; }

  bool operator==(const PluginId&) const = default;

 private:
  PluginId(keel_plugin_kind kind, std::string_view name) : kind_(kind), name_(name) {}

  keel_plugin_kind kind_;
  std::string name_;
};

}  // namespace keel::kernel
