#include "cli/plugin.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <memory>
#include <string_view>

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

void print_line(std::string_view line) { fmt::print("{}\n", kernel::escape_controls(line)); }

void print_setting(const keel_setting& setting) {
  print_line("");
  print_line(fmt::format("# {}", setting.help));
  print_line(fmt::format("# Takes {}.", kernel::describe_accepted(setting)));
  print_line(setting.default_value == nullptr
                 ? fmt::format("# {} = (unset)", setting.name)
                 : fmt::format("{} = {}", setting.name, setting.default_value));
}

}  // namespace

Status show_plugin(const PluginOptions& options) {
  const auto loaded = load(options.plugin);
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

}  // namespace keel::cli
