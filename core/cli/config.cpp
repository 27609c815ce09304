#include "cli/config.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "kernel/config.hpp"
#include "kernel/plugin_path.hpp"
#include "kernel/text.hpp"
#include "node/node.hpp"
#include "node/plan.hpp"

namespace keel::cli {
namespace {

std::filesystem::path config_file(const ConfigOptions& options) {
  if (options.file) return *options.file;
  constexpr const char* local = "conf/keel.toml";
  if (std::filesystem::exists(local)) return local;
  return kernel::installation_prefix() / "etc/keel/keel.toml";
}

}  // namespace

Result<node::Plan> read_plan(const ConfigOptions& options) {
  auto config = kernel::load_config(config_file(options));
  if (!config) return config.error();
  for (const std::string& assignment : options.overrides) {
    if (const Status set = kernel::override_config(*config, assignment); !set) return set.error();
  }
  return node::make_plan(*config, kernel::PluginPath::standard());
}

Status check_config(const ConfigOptions& options) {
  const auto plan = read_plan(options);
  if (!plan) return plan.error();
  if (Status checked = node::Node::check(*plan); !checked) return checked;

  std::vector<std::string> plugins;
  for (const auto& planned : plan->plugins) plugins.push_back(planned.plugin->id().title());
  fmt::print("{} is valid: a {} with {}\n", config_file(options).string(),
             plan->is_broker() ? "broker" : "name server", kernel::join(plugins, ", "));
  return {};
}

}  // namespace keel::cli
