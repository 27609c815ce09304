// `keel plugin new`

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <iterator>

#include "cli/commands/commands.hpp"
#include "cli/framework/installed_file.hpp"
#include "cli/framework/terminal.hpp"
#include "kernel/plugin_path.hpp"

namespace keel::cli {
namespace {

struct Scaffold {
  std::string kind;
  std::string name;
  std::string language = "cpp";
  std::string folder;
};

/// As the argument of a CMake command.
std::string cmake_quoted(const std::string& text) {
  return absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}, {"$", "\\$"}, {";", "\\;"}});
}

std::filesystem::path template_folder(const std::string& kind, const std::string& language) {
  return kernel::installation_prefix() / "share/keel/templates" / (kind + "-" + language);
}

Status check_scaffold(const Scaffold& scaffold) {
  if (const auto templates = installed_file("share/keel/templates"); !templates)
    return templates.error();
  if (scaffold.language != "cpp" && !exists(template_folder(scaffold.kind, scaffold.language))) {
    return misuse(fmt::format("there is no {} template in {}. Leave --language out to get C++.",
                              scaffold.kind, scaffold.language));
  }
  // A broker's name follows the same rule as a plugin's.
  const auto id = kernel::PluginId::make(KEEL_PLUGIN_FILTER, scaffold.name);
  return id ? Status{} : id.error();
}

Status write_project(const Scaffold& scaffold) {
  namespace fs = std::filesystem;
  const fs::path folder =
      scaffold.folder.empty() ? scaffold.kind + "_" + scaffold.name : scaffold.folder;
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder))) {
    return Error{
        Cause::invalid_argument,
        fmt::format("{} exists, and is not an empty folder. Give --out another.", folder.string())};
  }
  const fs::path prefix = kernel::installation_prefix();
  const fs::directory_iterator models{template_folder(scaffold.kind, scaffold.language)};
  fs::create_directories(folder);
  for (const fs::path& model : models) {
    std::ifstream in{model};
    std::ofstream out;
    out.exceptions(std::ios::failbit | std::ios::badbit);
    out.open(folder / model.filename());
    out << absl::StrReplaceAll(
        std::string{std::istreambuf_iterator{in}, {}},
        {{"my_plugin", scaffold.name}, {"@KEEL_PREFIX@", cmake_quoted(prefix)}});
    out.close();
  }
  const std::string product = scaffold.kind == "broker"
                                  ? scaffold.name
                                  : fmt::format("{}_{}.so", scaffold.kind, scaffold.name);
  print_line(
      fmt::format("created {}. In that folder, build and test {} with:", folder.string(), product));
  print_line("  cmake -B build && cmake --build build && ctest --test-dir build");
  return {};
}

}  // namespace

Command plugin_new() {
  const auto scaffold = std::make_shared<Scaffold>();
  Option kind =
      choice("kind", "filter|allocator|interceptor|authenticator|storage|archive|transport|broker",
             "The kind of plugin to create, or broker for a custom broker", text(scaffold->kind));
  kind.times = Times::once;
  return {
      .name = "new",
      .summary = "Create a CMake project, with a test, for a plugin or a custom broker",
      .examples = {"keel plugin new filter geo --out geo",
                   "keel plugin new allocator canary --language c --out canary"},
      .options = {kind,
                  {"name", "NAME", "Its name, made of lower-case letters, digits and underscores",
                   text(scaffold->name), Times::once},
                  choice("--language", "cpp|c|rust|go",
                         "The project's language. Filters can use any of these, allocators\n"
                         "cpp or c, and other kinds only cpp. Default: cpp",
                         text(scaffold->language)),
                  {"--out", "FOLDER",
                   "The folder for the project, which must be new or empty.\n"
                   "Default: KIND_NAME",
                   text(scaffold->folder)}},
      .check = [scaffold] { return check_scaffold(*scaffold); },
      .run = [scaffold] { return write_project(*scaffold); }};
}

}  // namespace keel::cli
