// Finds what is wrong with a cluster.
#pragma once

#include <chrono>

#include "admin/cluster.hpp"

namespace keel::admin {

/// Consumers commit every 5 s, so a shorter watch can take a healthy one for stuck.
inline constexpr std::chrono::seconds usual_watch{12};

/// A row for each problem, with its subject, evidence and fix. If a first look finds any, or any
/// lag, it calls `watch` to let time pass, and reports what a second look finds.
Result<Json> diagnose(Cluster& cluster, FunctionRef<void()> watch);

/// The same rows from one look. It cannot tell of what takes time to show, such as a stuck queue.
Result<Json> diagnose_quickly(Cluster& cluster);

}  // namespace keel::admin
