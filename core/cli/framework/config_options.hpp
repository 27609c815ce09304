// The options by which any command is given a configuration.
#pragma once

#include <filesystem>
#include <keel/result.hpp>
#include <optional>
#include <string>
#include <vector>

#include "cli/framework/grammar.hpp"
#include "kernel/config.hpp"

namespace keel::node {
struct Plan;
}

namespace keel::cli {

struct ConfigOptions {
  std::optional<std::string> file;
  /// Separated by semicolons.
  std::optional<std::string> name_servers;
  /// Each is KEY=VALUE.
  std::vector<std::string> overrides;
};

std::vector<Option> options_for(ConfigOptions& options);
/// Without the name servers, for a command that opens only the storage.
std::vector<Option> store_options_for(ConfigOptions& options);

std::filesystem::path config_file(const ConfigOptions& options);
Result<kernel::ConfigValue> read_config(const ConfigOptions& options);
Result<node::Plan> read_plan(const ConfigOptions& options);

}  // namespace keel::cli
