// Lets a test act at each sync that a storage plugin makes. A program that includes this links
// watched_syncs.cpp, which replaces the C library's sync calls.
#pragma once

#include <functional>

namespace keel::test {

/// Runs a hook before each sync that this thread makes, for as long as it lives. If the hook
/// returns false, the sync fails with `error`. What the hook itself syncs is not watched.
class SyncWatch {
 public:
  SyncWatch(int error, std::function<bool()> hook);
  SyncWatch(const SyncWatch&) = delete;
  SyncWatch& operator=(const SyncWatch&) = delete;
  ~SyncWatch();
};

/// Says whether a sync may go on. If not, it has set errno. Each program that links this decides
/// in its own sync_file_range whether that counts as a sync.
bool passes_sync_watch();

}  // namespace keel::test
