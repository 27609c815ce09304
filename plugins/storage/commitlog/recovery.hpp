// Turns the files that the last broker left into a log that can be read and continued.
#pragma once

#include <cstdint>
#include <keel/host.hpp>
#include <keel/result.hpp>

#include "commitlog/store_folder.hpp"
#include "commitlog/sync_marker.hpp"
#include "common/layout.hpp"
#include "common/tail.hpp"

namespace keel::storage {

struct Recovered {
  Layout layout;
  Tail tail;
  bool is_new = false;
  bool tail_may_be_lost = false;
  bool was_restored = false;
};

/// Takes the runs as far as they are unbroken, and indexes the log after them again. Cuts off a
/// torn tail; if the synced part is unsound, fails with `damaged` and leaves the log as it is.
/// Afterwards the whole log is synced, and its last file ends where it does.
Result<Recovered> recover(const Host& host, const StoreFolder& folder,
                          const SyncMarker::LastStop& last_stop, std::uint64_t checkpoint_bytes);

}  // namespace keel::storage
