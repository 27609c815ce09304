#pragma once

#include <filesystem>
#include <keel/result.hpp>
#include <utility>
#include <vector>

#include "kernel/plugin_id.hpp"

namespace keel::kernel {

/// The folder above the one that holds this executable.
std::filesystem::path installation_prefix();

/// The folders in which plugins are found, as <kind>_<name>.so. The first that has one wins.
class PluginPath {
 public:
  explicit PluginPath(std::vector<std::filesystem::path> folders) : folders_(std::move(folders)) {}

  /// The folders in KEEL_PLUGIN_PATH, then this installation's lib/keel/plugins.
  static PluginPath standard();

  Result<std::filesystem::path> find(const PluginId& id) const;

 private:
  std::vector<std::filesystem::path> folders_;
};

}  // namespace keel::kernel
