#pragma once

#include <filesystem>
#include <functional>
#include <map>

#include "node/plan.hpp"

namespace keel::migration {

/// Each counts things by what they are, as in "delayed messages".
struct ImportReport {
  std::map<std::string, std::int64_t> imported;
  std::map<std::string, std::int64_t> left_out;
};

using OnProgress = std::function<void(std::int64_t done_mebibytes, std::int64_t total_mebibytes)>;

/// Copies a stopped RocketMQ store into the plan's storage, which must be new. The plan's
/// replication must lead at once.
Result<ImportReport> import_rocketmq(const std::filesystem::path& store, const node::Plan& plan,
                                     const OnProgress& on_progress);

}  // namespace keel::migration
