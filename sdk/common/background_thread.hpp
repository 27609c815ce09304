#pragma once

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

namespace keel {

/// Makes the calling thread give way to the network threads when CPUs are short. It still gets
/// about a tenth of a CPU that it shares with one of them, so its work cannot starve.
inline void run_this_thread_in_background() {
  // This is the kernel's struct sched_attr, which glibc has only from version 2.41.
  struct {
    std::uint32_t size = sizeof(*this);
    std::uint32_t policy = SCHED_OTHER;
    std::uint64_t flags = 0;
    std::int32_t niceness = std::max(getpriority(PRIO_PROCESS, 0), 10);
    std::uint32_t priority = 0;
    /// Since Linux 6.12, a thread that wakes up interrupts only one whose time slice is longer.
    std::uint64_t slice_ns = 20'000'000;
    std::uint64_t deadline_ns = 0;
    std::uint64_t period_ns = 0;
  } attributes;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace keel
