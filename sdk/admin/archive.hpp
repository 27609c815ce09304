// What the brokers' archives hold, and how they fare.
#pragma once

#include <keel/services/inspecting.hpp>
#include <optional>

#include "admin/cluster.hpp"
#include "common/retention_rules.hpp"

namespace keel::admin {

/// One replica's means of keeping messages.
struct Keeping {
  RetentionRules rules;
  /// Unset if it has no archive.
  std::optional<ArchiveState> archive = {};
};

/// The replica answers without asking its archive. Apache's brokers fail with `unsupported`.
Result<Keeping> keeping_on(Cluster& cluster, const Broker& replica);

/// A row for each replica of each broker group that has an archive, and for each replica that
/// cannot be asked.
Result<Json> archive_status(Cluster& cluster);

/// As `Backlogs::adopt_archive`. Without `force` it only says what that would do, and fails.
Result<Json> adopt_archive(Cluster& cluster, const std::string& broker, bool force);

}  // namespace keel::admin
