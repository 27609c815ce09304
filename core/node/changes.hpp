#pragma once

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

}  // namespace keel::node
