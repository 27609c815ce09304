#include "cli/framework/config_options.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "kernel/config.hpp"
#include "kernel/plugin_path.hpp"
#include "kernel/text.hpp"
#include "node/plan.hpp"

namespace keel::cli {
namespace {

/// The entry of `table` called `key`, which is added as a table if it is missing.
kernel::ConfigValue& entry_of(kernel::ConfigValue& table, const std::string& key) {
  const auto found = std::ranges::find(table.entries, key, &kernel::ConfigValue::key);
  if (found != table.entries.end()) return *found;
  return table.entries.emplace_back(kernel::ConfigValue{.key = key});
}

/// `addresses` are separated by semicolons.
void set_name_servers(kernel::ConfigValue& config, std::string_view addresses,
                      const std::string& origin) {
  using Type = kernel::ConfigValue::Type;
  kernel::ConfigValue list{.type = Type::list, .key = "nameservers", .origin = origin};
  for (const std::string& address : kernel::split(addresses, ';')) {
    if (!address.empty()) list.entries.push_back({.type = Type::text, .text = address});
  }
  entry_of(entry_of(config, "broker"), "nameservers") = std::move(list);
}

/// In RocketMQ's order: the option, then the configuration, then the environment.
void choose_name_servers(kernel::ConfigValue& config, const ConfigOptions& options) {
  if (options.name_servers) return set_name_servers(config, *options.name_servers, "-n");
  const kernel::ConfigValue* broker = config.find("broker");
  if (broker != nullptr && broker->find("nameservers") != nullptr) return;
  if (const char* inherited = std::getenv("NAMESRV_ADDR")) {
    set_name_servers(config, inherited, "NAMESRV_ADDR");
  }
}

}  // namespace

std::filesystem::path config_file(const ConfigOptions& options) {
  if (options.file) return *options.file;
  constexpr const char* local = "conf/keel.toml";
  if (std::filesystem::exists(local)) return local;
  const std::filesystem::path prefix = kernel::installation_prefix();
  return (prefix == "/usr" ? "/" : prefix) / "etc/keel/keel.toml";
}

Result<kernel::ConfigValue> read_config(const ConfigOptions& options) {
  auto config = kernel::load_config(config_file(options));
  if (!config) return config.error();
  for (const std::string& assignment : options.overrides) {
    if (const Status set = kernel::override_config(*config, assignment); !set) return set.error();
  }
  choose_name_servers(*config, options);
  return config;
}

Result<node::Plan> read_plan(const ConfigOptions& options) {
  const auto config = read_config(options);
  return config ? node::make_plan(*config, kernel::PluginPath::standard()) : config.error();
}

std::vector<Option> store_options_for(ConfigOptions& options) {
  return {{"-c,--config", "FILE",
           "The configuration file to read. Default: conf/keel.toml, or else\n"
           "the installation's etc/keel/keel.toml",
           text(options.file)},
          {"--set", "KEY=VALUE", "Override one setting; may be repeated",
           each_text(options.overrides), Times::any}};
}

std::vector<Option> options_for(ConfigOptions& options) {
  std::vector<Option> all = store_options_for(options);
  all.insert(all.begin() + 1, {"-n,--nameserver", "HOST:PORT",
                               "The name servers to use, separated by ';'.\n"
                               "Default: broker.nameservers, or else NAMESRV_ADDR",
                               parsed(options.name_servers, [](const std::string& typed) {
                                 return Result<std::string>{typed};
                               })});
  return all;
}

}  // namespace keel::cli
