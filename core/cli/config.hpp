// `keel config`, and the options by which any command is given a configuration.
#pragma once

#include <keel/result.hpp>
#include <optional>
#include <string>
#include <vector>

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

Result<node::Plan> read_plan(const ConfigOptions& options);

Status check_config(const ConfigOptions& options);

}  // namespace keel::cli
