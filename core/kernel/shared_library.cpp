#include "kernel/shared_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <boost/dll/shared_library.hpp>
#include <system_error>

namespace keel::kernel {
namespace {

constexpr const char* entry_symbol = "keel_plugin_entry";

// Unmapping is never safe: threads, thread-local storage and registries in other libraries may
// still point into a plugin that has stopped.
constexpr auto load_mode =
    static_cast<boost::dll::load_mode::type>(RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);

}  // namespace

Result<const keel_plugin*> open_shared_library(const std::filesystem::path& library) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(library, error)) {
    return Error{Cause::not_found,
                 fmt::format("{}: {}. Give the path of the plugin's .so file.", library.string(),
                             error ? error.message() : "Not a regular file")};
  }

  const boost::dll::shared_library loaded{std::filesystem::absolute(library), error, load_mode};
  if (error) {
    const char* const reason = dlerror();
    return Error{Cause::invalid_argument,
                 fmt::format("{}. A plugin is a shared library, built for this machine, whose own "
                             "libraries are installed.",
                             reason == nullptr ? error.message() : reason)};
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
