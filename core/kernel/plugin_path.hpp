#pragma once

#include <filesystem>
#include <keel/result.hpp>
#include <utility>
#include <vector>

#include "kernel/plugin_id.hpp"

namespace keel::kernel {

/// The folder above the one that holds this executable.
std::filesystem::path installation_prefix();

/// The folders in which plugins are found, as <kind>_<name>.so. The first that has one wins,
/// unless the executable holds that plugin itself.
class PluginPath {
 public:
  explicit PluginPath(std::vector<std::filesystem::path> folders) : folders_(std::move(folders)) {}

  /// `first`, then the folders in KEEL_PLUGIN_PATH, then an installation's lib/keel/plugins.
  static PluginPath within(const std::filesystem::path& prefix,
                           std::vector<std::filesystem::path> first = {});
  static PluginPath standard() { return within(installation_prefix()); }

  Result<std::filesystem::path> find(const PluginId& id) const;

 private:
  std::vector<std::filesystem::path> folders_;
};

}  // namespace keel::kernel
