// A log that is read without changing any file, for `keel store verify` and `backup`.
#pragma once

#include <keel/host.hpp>
#include <keel/storage.hpp>
#include <memory>
#include <string>
#include <vector>

#include "common/layout.hpp"
#include "common/run.hpp"

namespace keel::storage {

/// The runs that a store has now, oldest first. They stay readable if a broker deletes them.
std::vector<RunPtr> map_runs_of(const std::string& store);

/// The log ends before its first unsound append. What `runs` do not cover is indexed in memory.
std::unique_ptr<Storage> open_read_only(std::vector<Segment> segments,
                                        const std::vector<RunPtr>& runs, std::string note);

/// See Factory<Storage>::inspect.
Result<std::unique_ptr<Storage>> inspect_store(Host host);

}  // namespace keel::storage
