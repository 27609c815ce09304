// Keeps clients from taking the last file descriptors, which the store needs.
#pragma once

#include <sys/resource.h>

#include <algorithm>

namespace keel {

/// Whether a newly accepted socket must be closed again. The kernel hands out the lowest free
/// number, so if no connection keeps one of the highest, those stay free.
inline bool is_reserved_descriptor(int descriptor) {
  constexpr rlim_t most_reserved = 64;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<rlim_t>(descriptor) >=
         limit.rlim_cur - std::min(most_reserved, limit.rlim_cur / 4);
}

}  // namespace keel
