// `keel plugin`
#pragma once

#include <keel/result.hpp>
#include <string>

namespace keel::cli {

struct PluginOptions {
  /// KIND.NAME, or the path of a library.
  std::string plugin;
};

/// Prints the plugin's table as commented TOML, ready to be pasted into a configuration.
Status show_plugin(const PluginOptions& options);

}  // namespace keel::cli
