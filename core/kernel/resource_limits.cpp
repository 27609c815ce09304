#include "kernel/resource_limits.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <thread>

#include "common/text.hpp"
#include "kernel/text.hpp"

namespace keel::kernel {
namespace {

/// The file's word at that index. Zero if the file is missing, or says "max" or -1 for no limit.
std::uint64_t read_limit(const std::filesystem::path& file, int index = 0) {
  std::ifstream words{file};
  std::int64_t number = 0;
  for (int i = 0; i <= index; ++i) {
    if (!(words >> number)) return 0;
  }
  return std::max<std::int64_t>(number, 0);
}

void lower_cpus(ResourceLimits& limits, std::uint64_t quota, std::uint64_t period) {
  if (quota == 0 || period == 0) return;
  const std::uint64_t cpus = (quota + period - 1) / period;
  if (cpus < limits.cpus) limits.cpus = static_cast<unsigned>(cpus);
}

/// Tries the files of both versions, since a cgroup has only those of its own.
void apply_one_cgroup(ResourceLimits& limits, const std::filesystem::path& folder) {
  for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    const std::uint64_t bytes = read_limit(folder / name);
    if (bytes != 0) limits.memory_bytes = std::min(limits.memory_bytes, bytes);
  }
  lower_cpus(limits, read_limit(folder / "cpu.max"), read_limit(folder / "cpu.max", 1));
  lower_cpus(limits, read_limit(folder / "cpu.cfs_quota_us"),
             read_limit(folder / "cpu.cfs_period_us"));
}

}  // namespace

ResourceLimits machine_limits() {
  cpu_set_t allowed;
  const bool is_known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  const unsigned cpus = is_known ? CPU_COUNT(&allowed) : std::thread::hardware_concurrency();
  return {.memory_bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize(),
          .cpus = std::max(cpus, 1U)};
}

ResourceLimits apply_cgroup_limits(ResourceLimits limits, const std::filesystem::path& root) {
  std::ifstream memberships{root / "proc/self/cgroup"};
  // Each line is ID:CONTROLLERS:PATH. Version 2 names no controllers, and is mounted at the top.
  for (std::string line; std::getline(memberships, line);) {
    std::string_view path = line;
    take_until(path, ':');
    std::filesystem::path folder = root / "sys/fs/cgroup" / take_until(path, ':');
    // A container may see its own cgroup at the top, and none of the folders that the path names.
    apply_one_cgroup(limits, folder);
    for (const std::string& name : split(path, '/')) {
      if (!name.empty()) apply_one_cgroup(limits, folder /= name);
    }
  }
  return limits;
}

}  // namespace keel::kernel
