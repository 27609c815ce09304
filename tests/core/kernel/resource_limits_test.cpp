#include "kernel/resource_limits.hpp"

#include <gtest/gtest.h>

#include "support/files.hpp"
#include "support/temp_dir.hpp"

namespace keel::kernel {
namespace {

class CgroupLimits : public testing::Test {
 protected:
  void put(const std::string& file, std::string_view text) const {
    create_directories((root.path() / file).parent_path());
    test::write_file(root.path() / file, text);
  }

  /// MiB and CPUs, on a machine with 8 GiB and 16 CPUs.
  std::pair<int, int> found() const {
    const ResourceLimits limits = apply_cgroup_limits({std::uint64_t{8} << 30, 16}, root.path());
    return {static_cast<int>(limits.memory_bytes >> 20), static_cast<int>(limits.cpus)};
  }

  test::TempDir root;
};

TEST_F(CgroupLimits, WithNoneTheMachineIsTheLimit) {
  EXPECT_EQ(found(), std::pair(8'192, 16));
  put("proc/self/cgroup", "0::/\n4:memory:/\n1:cpu:/\nnonsense\n");
  put("sys/fs/cgroup/memory.max", "max\n");
  put("sys/fs/cgroup/cpu.max", "max 100000\n");
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(found(), std::pair(8'192, 16));
}

TEST_F(CgroupLimits, TheLowestOnTheWayToTheProcessCounts) {
  put("proc/self/cgroup", "0::/pods/keel\n");
  put("sys/fs/cgroup/pods/memory.max", "268435456\n");
  put("sys/fs/cgroup/pods/cpu.max", "800000 100000\n");
  put("sys/fs/cgroup/pods/keel/memory.max", "1073741824\n");
  put("sys/fs/cgroup/pods/keel/cpu.max", "250000 100000\n");
  put("sys/fs/cgroup/pods/other/memory.max", "1048576\n");
  EXPECT_EQ(found(), std::pair(256, 3));
}

TEST_F(CgroupLimits, AContainerOfVersion1SeesItsOwnAtTheTop) {
  put("proc/self/cgroup", "4:memory:/docker/4f2a\n3:cpu,cpuacct:/docker/4f2a\n");
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "536870912\n");
  put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(found(), std::pair(512, 1));
}

}  // namespace
}  // namespace keel::kernel
