#pragma once

#include <keel/services/guarding.hpp>
#include <string>
#include <vector>

#include "node/plan.hpp"

namespace keel::node {

inline bool is_reloadable(const PlannedPlugin& planned) {
  return kernel::has_c_table(planned.plugin->id().kind());
}

/// The differences that a reload cannot apply, sorted: settings, as "storage.commitlog.flush", and
/// whole tables, as
/// "[transport.grpc]".
std::vector<std::string> changes_needing_restart(const Plan& running, const Plan& wanted);

/// Writes a line for each [users.NAME] that a reload has added, changed or removed.
void audit_user_changes(const Plan& running, const Plan& wanted, const Guard& guard);

}  // namespace keel::node
