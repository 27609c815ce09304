#include "kernel/shared_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <boost/dll/shared_library.hpp>
#include <fstream>
#include <map>
#include <mutex>
#include <system_error>

namespace keel::kernel {
namespace {

constexpr const char* entry_symbol = "keel_plugin_entry";

// Unmapping is never safe: threads, thread-local storage and registries in other libraries may
// still point into a plugin that has stopped.
constexpr auto load_mode =
    static_cast<boost::dll::load_mode::type>(RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);

Error copy_failure(const std::filesystem::path& library) {
  return {Cause::io, fmt::format("cannot copy {}: {}.", library.string(),
                                 std::generic_category().message(errno))};
}

Error short_copy(const std::filesystem::path& library, ssize_t written, std::size_t size) {
  return {Cause::no_space,
          fmt::format("cannot copy {} to a file in memory: only {} of its {} bytes fit. Raise the "
                      "limit on file sizes (`ulimit -f`), or free some memory.",
                      library.string(), written, size)};
}

Result<std::filesystem::path> copy_in_memory(const std::filesystem::path& library) {
  std::string content(std::filesystem::file_size(library), '\0');
  if (!std::ifstream{library, std::ios::binary}.read(content.data(), std::ssize(content)))
    return copy_failure(library);
  return file_in_memory(library, content);
}

}  // namespace

Result<std::filesystem::path> file_in_memory(const std::filesystem::path& name,
                                             std::string_view content) {
  static std::mutex mutex;
  static std::map<std::pair<std::size_t, std::size_t>, std::filesystem::path> copies;
  const std::scoped_lock lock{mutex};
  std::filesystem::path& copy = copies[{content.size(), std::hash<std::string_view>{}(content)}];
  if (!copy.empty()) return copy;
  // It stays open, so that no later copy gets the same path.
  const int file = memfd_create(name.filename().c_str(), MFD_CLOEXEC);
  if (file < 0) return copy_failure(name);
  if (const ssize_t written = write(file, content.data(), content.size());
      written != std::ssize(content)) {
    // A short write sets no errno, and writing the rest would raise SIGXFSZ.
    Error failure = written < 0 ? copy_failure(name) : short_copy(name, written, content.size());
    close(file);
    return failure;
  }
  // Not /proc/self, which a debugger would take to be its own.
  return copy = std::filesystem::canonical("/proc/self") / "fd" / std::to_string(file);
}

Result<const keel_plugin*> open_shared_library(const std::filesystem::path& library,
                                               Mapping mapping) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(library, error)) {
    return Error{Cause::not_found,
                 fmt::format("{}: {}. Give the path of the plugin's .so file.", library.string(),
                             error ? error.message() : "Not a regular file")};
  }

  const auto path =
      mapping == Mapping::copy ? copy_in_memory(library) : std::filesystem::absolute(library);
  if (!path) return path.error();
  const boost::dll::shared_library loaded{*path, error, load_mode};
  if (error) {
    const char* const said = dlerror();
    std::string reason = said == nullptr ? error.message() : said;
    if (reason.starts_with(path->native())) reason.replace(0, path->native().size(), library);
    return Error{Cause::invalid_argument,
                 fmt::format("{}. A plugin is a shared library, built for this machine, whose own "
                             "libraries are installed.",
                             reason)};
  }
  if (!loaded.has(entry_symbol)) {
    return Error{Cause::invalid_argument,
                 fmt::format("{} is not a Keel plugin: it does not export {}. Define that function "
                             "as <keel/plugin.h> declares it.",
                             library.string(), entry_symbol)};
  }
  return loaded.get<decltype(keel_plugin_entry)>(entry_symbol)();
}

}  // namespace keel::kernel
