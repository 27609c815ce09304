// What a running process holds.
#pragma once

#include <fmt/core.h>
#include <sys/types.h>

#include <filesystem>
#include <string>

#include "support/files.hpp"

namespace keel::test {

inline std::int64_t status_kib(pid_t pid, std::string_view label) {
  const std::string status = read_file(fmt::format("/proc/{}/status", pid));
  return std::stoll(status.substr(status.find(label) + label.size()));
}

/// Leaves out mapped pages of the log, which the kernel can drop.
inline std::int64_t heap_kib(pid_t pid) { return status_kib(pid, "RssAnon:"); }

inline std::int64_t peak_resident_kib(pid_t pid) { return status_kib(pid, "VmHWM:"); }

inline std::int64_t open_descriptors(pid_t pid) {
  return std::distance(std::filesystem::directory_iterator{fmt::format("/proc/{}/fd", pid)}, {});
}

}  // namespace keel::test
