#include "kernel/plugin_path.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <set>
#include <string>
#include <system_error>

#include "kernel/bundled_plugins.hpp"
#include "kernel/text.hpp"

namespace keel::kernel {
namespace {

namespace fs = std::filesystem;

/// The NAME of each <prefix>NAME.so, sorted.
std::vector<std::string> installed_names(const std::vector<fs::path>& folders,
                                         const std::string& prefix) {
  std::set<std::string> names;
  for (const fs::path& folder : folders) {
    std::error_code unreadable;
    for (const auto& entry : fs::directory_iterator{folder, unreadable}) {
      const std::string stem = entry.path().stem();
      if (stem.starts_with(prefix) && entry.path().extension() == ".so") {
        names.insert(stem.substr(prefix.size()));
      }
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace

fs::path installation_prefix() {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path();
}

PluginPath PluginPath::within(const fs::path& prefix, std::vector<fs::path> first) {
  const char* const listed = std::getenv("KEEL_PLUGIN_PATH");
  std::vector<fs::path> folders = std::move(first);
  for (const std::string& folder : split(listed == nullptr ? "" : listed, ':')) {
    folders.emplace_back(folder);
  }
  folders.push_back(prefix / "lib/keel/plugins");
  return PluginPath{std::move(folders)};
}

Result<fs::path> PluginPath::find(const PluginId& id) const {
  const Result<BundledPlugins>& bundled = bundled_plugins();
  if (!bundled) return bundled.error();
  if (bundled->contains(id.title())) return bundled->at(id.title());

  const std::string prefix = id.kind_name() + "_";
  const std::string file = prefix + id.name() + ".so";
  std::vector<std::string> searched;
  for (const fs::path& folder : folders_) {
    std::error_code unreadable;
    if (fs::exists(folder / file, unreadable)) return folder / file;
    searched.push_back(folder);
  }
  if (!bundled->empty()) {
    std::vector<std::string> titles;
    for (const auto& [title, path] : *bundled) titles.push_back(title);
    return Error{Cause::not_found,
                 fmt::format("this executable holds only {}. Add {} to its keel_add_broker, or set "
                             "library in the plugin's table.",
                             join(titles, ", "), id.title())};
  }
  return Error{Cause::not_found,
               fmt::format("there is no {} in {}. {} For a plugin kept elsewhere, set library in "
                           "its table, or add its folder to KEEL_PLUGIN_PATH.",
                           file, join(searched, " or "),
                           suggest(id.name(), installed_names(folders_, prefix)))};
}

}  // namespace keel::kernel
