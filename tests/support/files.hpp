// Whole files as text. Both functions throw if they fail.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace keel::test {

std::string read_file(const std::filesystem::path& file);
void write_file(const std::filesystem::path& file, std::string_view text);

}  // namespace keel::test
