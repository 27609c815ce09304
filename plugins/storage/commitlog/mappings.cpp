#include "commitlog/mappings.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <map>
#include <mutex>

namespace keel::storage {
namespace {

/// A signal handler can take it, because no thread reads a mapping while it holds it.
class SpinLock {
 public:
  void lock() {
    while (is_held_.exchange(true, std::memory_order_acquire)) sched_yield();
  }
  void unlock() { is_held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> is_held_ = false;
};

struct Mapping {
  std::size_t size = 0;
  std::atomic<bool> has_lost_pages = false;
};

struct MappingTable {
  SpinLock lock;
  std::map<char*, Mapping> by_start;
  const std::size_t page_bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
};

/// It is never freed, because a thread can still be reading while the process exits.
MappingTable& all_mappings = *new MappingTable;

}  // namespace

SharedBytes adopt_mapping(void* data, std::size_t size) {
  const auto unmap = [size](char* start) {
    {
      const std::scoped_lock lock{all_mappings.lock};
      all_mappings.by_start.erase(start);
    }
    ::munmap(start, size);
  };
  SharedBytes bytes{{static_cast<char*>(data), unmap}, size};
  const std::scoped_lock lock{all_mappings.lock};
  Mapping& mapping = all_mappings.by_start[static_cast<char*>(data)];
  mapping.size = size;
  bytes.page_loss = &mapping.has_lost_pages;
  return bytes;
}

bool absorb_bus_error(void* address) noexcept {
  char* const byte = static_cast<char*>(address);
  const std::scoped_lock lock{all_mappings.lock};
  const auto after = all_mappings.by_start.upper_bound(byte);
  if (after == all_mappings.by_start.begin()) return false;
  auto& [start, mapping] = *std::prev(after);
  const auto offset = static_cast<std::size_t>(byte - start);
  if (offset >= mapping.size) return false;

  mapping.has_lost_pages.store(true);
  const int interrupted_errno = errno;
  const void* zeros = ::mmap(byte - (offset % all_mappings.page_bytes), all_mappings.page_bytes,
                             PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  errno = interrupted_errno;
  return zeros != MAP_FAILED;
}

}  // namespace keel::storage
