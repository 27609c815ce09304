#pragma once

#include <keel/plugin.h>

#include <filesystem>
#include <keel/result.hpp>

namespace keel::kernel {

/// Maps a library for the life of the process, and returns what its entry function gives,
/// unchecked.
Result<const keel_plugin*> open_shared_library(const std::filesystem::path& library);

}  // namespace keel::kernel
