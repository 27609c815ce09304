#pragma once

#include <cstdint>
#include <filesystem>

namespace keel::kernel {

/// What this process may use.
struct ResourceLimits {
  std::uint64_t memory_bytes = 0;
  /// A quota that is not a whole number of CPUs is rounded up.
  unsigned cpus = 1;
};

/// The machine's memory, and the CPUs that the process may run on.
ResourceLimits machine_limits();

/// Lowers `limits` to those of the process's cgroup and of each cgroup above it, of version 1 or 2.
/// `root` is the folder that holds `proc` and `sys`.
ResourceLimits apply_cgroup_limits(ResourceLimits limits, const std::filesystem::path& root = "/");

}  // namespace keel::kernel
