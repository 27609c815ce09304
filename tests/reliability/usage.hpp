// What a running process holds.
#pragma once

#include <fmt/core.h>
#include <sys/types.h>

#include <filesystem>
#include <string>

#include "support/files.hpp"

namespace keel::test {

/// Leaves out mapped pages of the log, which the kernel can drop.
inline std::int64_t heap_kib(pid_t pid) {
  constexpr std::string_view label = "RssAnon:";
  const std::string status = read_file(fmt::format("/proc/{}/status", pid));
  return std::stoll(status.substr(status.find(label) + label.size()));
}

inline std::int64_t open_descriptors(pid_t pid) {
  return std::distance(std::filesystem::directory_iterator{fmt::format("/proc/{}/fd", pid)}, {});
}

}  // namespace keel::test
