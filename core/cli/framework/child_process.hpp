// Runs other programs, for work that a faulty plugin could crash.
#pragma once

#include <chrono>
#include <filesystem>
#include <keel/result.hpp>
#include <string>
#include <vector>

namespace keel::cli {

/// The exit code by which a child says that it got to its end, and was not ended by a plugin.
inline constexpr int completed_exit_code = 77;

/// Runs the program with its output discarded. The error continues a sentence, as in "crashes with
/// SIGSEGV".
Status run_to_completion(const std::filesystem::path& program, std::vector<std::string> arguments,
                         std::chrono::milliseconds limit);

/// Returns only if the program cannot be run.
Error exec_program(const std::filesystem::path& program, std::vector<std::string> arguments);

}  // namespace keel::cli
