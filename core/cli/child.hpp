// Other programs, for work that a plugin may bring down.
#pragma once

#include <chrono>
#include <filesystem>
#include <keel/result.hpp>
#include <string>
#include <vector>

namespace keel::cli {

/// The exit code by which a child says that it got to its end, and was not ended by a plugin.
inline constexpr int survived_code = 77;

/// Runs it with its output discarded. The error continues a sentence, as in "crashes with SIGSEGV".
Status survives(const std::filesystem::path& program, std::vector<std::string> arguments,
                std::chrono::milliseconds limit);

/// Returns only if the program cannot be run.
Error become(const std::filesystem::path& program, std::vector<std::string> arguments);

}  // namespace keel::cli
