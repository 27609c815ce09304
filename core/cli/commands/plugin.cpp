// `keel plugin`

#include <fmt/core.h>

#include <filesystem>
#include <memory>
#include <string_view>

#include "admin/nodes.hpp"
#include "cli/commands/commands.hpp"
#include "cli/framework/child_process.hpp"
#include "cli/framework/installed_file.hpp"
#include "cli/framework/remote.hpp"
#include "cli/framework/terminal.hpp"
#include "kernel/plugin.hpp"
#include "kernel/plugin_path.hpp"
#include "kernel/settings.hpp"
#include "kernel/text.hpp"

namespace keel::cli {
namespace {

Result<std::filesystem::path> find_library(std::string_view named) {
  const bool is_path = named.find('/') != std::string_view::npos || named.ends_with(".so");
  if (is_path) return std::filesystem::path{named};
  const auto id = kernel::PluginId::parse(named);
  return id ? kernel::PluginPath::standard().find(*id) : id.error();
}

void print_setting(const keel_setting& setting) {
  print_line("");
  print_line(fmt::format("# {}", setting.help));
  print_line(fmt::format("# Takes {}.", kernel::describe_accepted(setting)));
  print_line(setting.default_value == nullptr
                 ? fmt::format("# {} = (unset)", setting.name)
                 : fmt::format("{} = {}", setting.name, setting.default_value));
}

/// As commented TOML, ready to be pasted into a configuration.
Status show_plugin(std::string_view named) {
  const auto library = find_library(named);
  const auto loaded = library ? kernel::Plugin::load(*library) : library.error();
  if (!loaded) return loaded.error();
  const kernel::Plugin& plugin = **loaded;
  const keel_plugin& about = plugin.descriptor();

  print_line(fmt::format("# {}", about.summary));
  print_line(fmt::format("# Version {}, for SDK {}.{}, in {}", about.version, about.sdk_major,
                         about.sdk_minor, plugin.library().string()));
  if (about.aliases != nullptr) {
    print_line("# Also called " + kernel::join(kernel::split(about.aliases, '|'), ", "));
  }
  print_line(fmt::format("[{}]", plugin.id().title()));
  for (const keel_setting& setting : plugin.settings()) print_setting(setting);
  return {};
}

Command plugin_show() {
  const auto named = std::make_shared<std::string>();
  return {
      .name = "show",
      .summary = "Describe a plugin and its settings",
      .examples = {"keel plugin show storage.commitlog", "keel plugin show ./filter_geo.so"},
      .options = {{"plugin", "KIND.NAME|LIBRARY", "The plugin's name, or the path of its .so file",
                   text(*named), Times::once}},
      .run = [named] { return show_plugin(*named); }};
}

struct PluginCheck {
  std::string named;
  client::Duration step_limit = std::chrono::seconds{20};
  std::vector<std::string> settings;
  std::vector<std::string> expressions;
  std::string user;
};

Status check_plugin(const PluginCheck& check) {
  const auto library = find_library(check.named);
  if (!library) return library.error();
  const client::Duration limit = std::min<client::Duration>(check.step_limit, std::chrono::days{1});
  std::vector<std::string> arguments{*library, std::to_string(limit.count())};
  for (const std::string& setting : check.settings)
    arguments.insert(arguments.end(), {"--set", setting});
  for (const std::string& one : check.expressions)
    arguments.insert(arguments.end(), {"--expression", one});
  if (!check.user.empty()) arguments.insert(arguments.end(), {"--user", check.user});
  const auto program = installed_file("libexec/keel/check-plugin");
  return program ? exec_program(*program, arguments) : program.error();
}

Command plugin_check() {
  const auto check = std::make_shared<PluginCheck>();
  return {
      .name = "check",
      .summary = "Test a plugin against the rules for its kind, and time its calls",
      .examples = {"keel plugin check build/filter_geo.so --expression '52.52 13.40 25'",
                   "keel plugin check allocator.consistent_hash"},
      .options = {{"plugin", "LIBRARY|KIND.NAME", "The path of the plugin's .so file, or its name",
                   text(check->named), Times::once},
                  {"--expression", "TEXT",
                   "Test a filter with this expression, which it must accept; may be\n"
                   "repeated",
                   each_text(check->expressions), Times::any},
                  {"--user", "NAME", "Test an authenticator with this user, which it must know",
                   text(check->user)},
                  {"--set", "KEY=VALUE", "Set one of the plugin's settings; may be repeated",
                   each_text(check->settings), Times::any},
                  {"--timeout", "DURATION", "How long the test of each rule may take. Default: 20s",
                   parsed(check->step_limit, parse_duration)}},
      .run = [check] { return check_plugin(*check); }};
}

Command plugin_list() {
  const auto broker = std::make_shared<std::string>();
  return on_cluster(
      {.name = "list",
       .summary = "List the plugins of the running brokers, with their state and cost",
       .examples = {"keel plugin list", "keel plugin list --broker broker-a --json"},
       .options = {{"--broker", "NAME", "List only the plugins of this broker group",
                    text(*broker)}}},
      [broker](const Remote& remote) {
        return remote.show(list_plugins(remote.cluster, *broker));
      });
}

}  // namespace

Command plugin_command() {
  return {.name = "plugin",
          .summary = "Work with plugins",
          .subcommands = {plugin_new(), plugin_check(), plugin_show(), plugin_list()}};
}

}  // namespace keel::cli
