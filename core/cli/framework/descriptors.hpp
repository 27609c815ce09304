#pragma once

#include <sys/resource.h>

namespace keel::cli {

/// The usual soft limit of 1,024 is there for programs that use select(), which Keel does not.
inline void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace keel::cli
