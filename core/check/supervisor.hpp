// Runs the checks in a child process, and names the step in which that crashes or hangs.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string_view>

namespace keel::check {

/// The child calls it before each step.
using BeginStep = std::function<void(std::string_view step)>;

/// One line of the report.
void print_result(std::string_view result, std::string_view step, std::string_view detail = {});

/// True if `work` returned true. It gets a folder that is removed however it ends.
bool supervise(
    std::chrono::milliseconds step_limit,
    const std::function<bool(const BeginStep&, const std::filesystem::path& scratch)>& work);

}  // namespace keel::check
