#pragma once

#include <filesystem>
#include <keel/result.hpp>

#include "kernel/plugin_path.hpp"

namespace keel::cli {

/// A custom broker has the whole command line, but none of an installation's other files.
inline Result<std::filesystem::path> installed_file(const std::filesystem::path& relative) {
  std::filesystem::path path = kernel::installation_prefix() / relative;
  if (exists(path)) return path;
  return Error{Cause::not_found,
               "there is no " + path.string() +
                   ". Use the `keel` of a whole installation, or in a checkout run ./dev build."};
}

}  // namespace keel::cli
