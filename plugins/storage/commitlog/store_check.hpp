// Verifies and repairs a store that no broker has open.
#pragma once

#include "keel/host.hpp"
#include "keel/storage.hpp"

namespace keel::storage {

/// A repair overwrites each damaged part with frames that are marked as dropped. So every sound
/// record keeps its position and its offset, and with them its message id.
Result<Checkup> check_store(Host host, CheckMode mode);

}  // namespace keel::storage
