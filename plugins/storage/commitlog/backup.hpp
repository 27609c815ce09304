#pragma once

#include <keel/host.hpp>
#include <keel/storage.hpp>
#include <string>

namespace keel::storage {

/// See Factory<Storage>::back_up. The index is left out, since a restore builds it again.
Result<BackupReport> back_up_store(Host host, const std::string& folder, NoteCheck check_note,
                                   BackupCompanion* companion);

}  // namespace keel::storage
