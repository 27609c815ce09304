#pragma once

#include <atomic>
#include <string>

#include "broker/state/errors.hpp"

namespace keel::broker {

/// What the writer has to know of the archive. The first two are set before anything is written.
struct ArchiveBacklog {
  std::string location;
  /// Adds to the storage's reserve.
  std::uint64_t reserve_bytes = 0;
  /// How much of the log is due for deletion, and waits to be archived.
  std::atomic<std::uint64_t> waiting_bytes = 0;
  /// Stands in for the reserve of a storage that has none.
  std::atomic<bool> refuses_sends = false;

  /// Names the archive in a refusal for lack of space, if it has a part in that.
  Error explain(Error refusal) const {
    const std::uint64_t waiting = waiting_bytes.load();
    if (refusal.cause != Cause::no_space || waiting == 0) return refusal;
    return fail(
        Cause::no_space,
        "{} KiB of the log cannot be deleted until the archive {} has taken them; see `keel "
        "archive status`. Meanwhile {}",
        (waiting + 1'023) / 1'024, location, refusal.message);
  }
};

}  // namespace keel::broker
