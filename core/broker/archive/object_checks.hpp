// For the tools that work on a closed store.
#pragma once

#include <keel/archive.hpp>
#include <keel/storage.hpp>

#include "broker/state/archive_rows.hpp"

namespace keel::broker {

/// Reads all of the object. Fails with `damaged`, naming it, if it is missing or not sound.
Status verify_object(Archive& archive, const Storage& storage, const ArchivedObject& object,
                     Host host);

}  // namespace keel::broker
