#include "kernel/bundled_plugins.hpp"

#include <link.h>

#include <fstream>
#include <vector>

#include "kernel/plugin.hpp"

namespace keel::kernel {
namespace {

constexpr std::string_view section_prefix = ".keel.plugin.";

/// The kernel has run this file, so its headers are sound.
std::vector<std::string> read_plugin_sections() {
  std::ifstream file{"/proc/self/exe", std::ios::binary};
  const auto read = [&](std::uint64_t offset, void* into, std::size_t bytes) {
    file.seekg(static_cast<std::streamoff>(offset))
        .read(static_cast<char*>(into), static_cast<std::streamsize>(bytes));
  };
  const auto content_of = [&](const ElfW(Shdr) & section) {
    std::string content(section.sh_size, '\0');
    read(section.sh_offset, content.data(), content.size());
    return content;
  };
  ElfW(Ehdr) header{};
  read(0, &header, sizeof header);
  std::vector<ElfW(Shdr)> sections(header.e_shnum);
  if (sections.empty()) return {};
  read(header.e_shoff, sections.data(), sections.size() * sizeof sections.front());
  const std::string names = content_of(sections.at(header.e_shstrndx));

  std::vector<std::string> libraries;
  for (const auto& section : sections) {
    if (std::string_view{names}.substr(section.sh_name).starts_with(section_prefix)) {
      libraries.push_back(content_of(section));
    }
  }
  return libraries;
}

Result<BundledPlugins> load_bundled_plugins() {
  BundledPlugins all;
  for (const std::string& library : read_plugin_sections()) {
    const Result<std::filesystem::path> path = file_in_memory("bundled.so", library);
    const auto plugin = path ? Plugin::load(*path) : path.error();
    if (!plugin) {
      return Error{plugin.error().cause,
                   "a plugin inside this executable does not load: " + plugin.error().message};
    }
    all.emplace((*plugin)->id().title(), *path);
  }
  return all;
}

}  // namespace

const Result<BundledPlugins>& bundled_plugins() {
  static const Result<BundledPlugins> loaded = load_bundled_plugins();
  return loaded;
}

}  // namespace keel::kernel
