#pragma once

#include <keel/host.hpp>
#include <keel/storage.hpp>
#include <string>

namespace keel::storage {

/// See Factory<Storage>::restore. The store gets the format that it had when it was backed up.
Status restore_store(Host host, const std::string& folder, RestoreEndChooser choose_end);

}  // namespace keel::storage
