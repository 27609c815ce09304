// A small store with every kind of record.
#pragma once

#include <filesystem>

#include "core/broker/test_broker.hpp"

namespace keel::test {

/// What the format's first version wrote for `write_rich_store`. It never changes.
inline const std::filesystem::path format_1_store =
    KEEL_SOURCE_DIRECTORY "/tests/reliability/stores/format-1";

/// From the start of the fake clock to the store's last record.
inline constexpr TimeMs rich_store_age = 80 * hours;

/// With no topics or groups of its own.
TestBroker::Setup rich_store_setup(const std::filesystem::path& store);

void write_rich_store(const std::filesystem::path& store);

/// As `keel store` does it.
Result<Checkup> check_store(const std::filesystem::path& store, CheckMode mode);

}  // namespace keel::test
