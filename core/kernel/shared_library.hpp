#pragma once

#include <keel/plugin.h>

#include <cstdint>
#include <filesystem>
#include <keel/result.hpp>

namespace keel::kernel {

/// A copy cannot be harmed by overwriting the file, and a changed file gives a new one. The dynamic
/// linker would otherwise return what it first loaded from that path.
enum class Mapping : std::uint8_t { file, copy };

/// The path of a file in memory that has this content. Each content is stored once, for good.
Result<std::filesystem::path> file_in_memory(const std::filesystem::path& name,
                                             std::string_view content);

/// Maps a library for the life of the process, and returns what its entry function gives,
/// unchecked.
Result<const keel_plugin*> open_shared_library(const std::filesystem::path& library,
                                               Mapping mapping);

}  // namespace keel::kernel
