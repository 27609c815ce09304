// The wording that the kernel's errors and log lines share.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace keel::kernel {

std::vector<std::string> split(std::string_view text, char separator);

std::string join(std::span<const std::string> parts, std::string_view separator);

/// A sentence for someone who wrote `unknown`: the nearest of `known` if one is near, else all.
std::string suggest(std::string_view unknown, std::span<const std::string> known);

/// Spells out whatever could end a line or drive a terminal, as in `\n` and `\x1b`.
std::string escape_controls(std::string_view text);

}  // namespace keel::kernel
