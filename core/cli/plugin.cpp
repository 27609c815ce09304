// `keel plugin`

#include <fmt/core.h>

#include <filesystem>
#include <memory>
#include <string_view>

#include "admin/nodes.hpp"
#include "cli/commands.hpp"
#include "cli/remote.hpp"
#include "cli/terminal.hpp"
#include "kernel/plugin.hpp"
#include "kernel/plugin_path.hpp"
#include "kernel/settings.hpp"
#include "kernel/text.hpp"

namespace keel::cli {
namespace {

Result<std::unique_ptr<kernel::Plugin>> load(std::string_view named) {
  const bool is_path = named.find('/') != std::string_view::npos || named.ends_with(".so");
  if (is_path) return kernel::Plugin::load(named);

  const auto id = kernel::PluginId::parse(named);
  if (!id) return id.error();
  const auto library = kernel::PluginPath::standard().find(*id);
  if (!library) return library.error();
  return kernel::Plugin::load(*library, *id);
}

void print_setting(const keel_setting& setting) {
  say("");
  say(fmt::format("# {}", setting.help));
  say(fmt::format("# Takes {}.", kernel::describe_accepted(setting)));
  say(setting.default_value == nullptr
          ? fmt::format("# {} = (unset)", setting.name)
          : fmt::format("{} = {}", setting.name, setting.default_value));
}

/// As commented TOML, ready to be pasted into a configuration.
Status show_plugin(std::string_view named) {
  const auto loaded = load(named);
  if (!loaded) return loaded.error();
  const kernel::Plugin& plugin = **loaded;
  const keel_plugin& about = plugin.descriptor();

  say(fmt::format("# {}", about.summary));
  say(fmt::format("# Version {}, for SDK {}.{}, in {}", about.version, about.sdk_major,
                  about.sdk_minor, plugin.library().string()));
  if (about.aliases != nullptr) {
    say("# Also called " + kernel::join(kernel::split(about.aliases, '|'), ", "));
  }
  say(fmt::format("[{}]", plugin.id().title()));
  for (const keel_setting& setting : plugin.settings()) print_setting(setting);
  return {};
}

Command plugin_show() {
  const auto named = std::make_shared<std::string>();
  return {.name = "show",
          .summary = "Describe a plugin and its settings",
          .examples = {"keel plugin show storage.commitlog", "keel plugin show ./filter_geo.so"},
          .options = {{"plugin", "KIND.NAME|LIBRARY", "The plugin, or its .so file", text(*named),
                       Times::once}},
          .run = [named] { return show_plugin(*named); }};
}

Command plugin_list() {
  const auto broker = std::make_shared<std::string>();
  return on_cluster({.name = "list",
                     .summary = "List what the running brokers have loaded",
                     .examples = {"keel plugin list", "keel plugin list --broker broker-a --json"},
                     .options = {{"--broker", "NAME", "Only this broker group", text(*broker)}}},
                    [broker](const Remote& remote) {
                      return remote.show(list_plugins(remote.cluster, *broker));
                    });
}

}  // namespace

Command plugin_command() {
  return {.name = "plugin",
          .summary = "Work with plugins",
          .subcommands = {plugin_list(), plugin_show()}};
}

}  // namespace keel::cli
