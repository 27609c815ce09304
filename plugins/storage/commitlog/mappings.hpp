// The plugin's mappings of files, and what happens when a page of one cannot be read.
#pragma once

#include <cstddef>

#include "common/shared_bytes.hpp"

namespace keel::storage {

/// Takes over what mmap has returned. The last copy of the result unmaps it.
SharedBytes adopt_mapping(void* data, std::size_t size);

/// [inside a signal handler] If `address` is in one of the mappings, marks that mapping, puts zeros
/// in place of the page, and returns true. The read then goes on, and fails its checksum.
bool absorb_bus_error(void* address) noexcept;

}  // namespace keel::storage
