// Compares the members that a cluster remembers with those that are there.
#pragma once

#include "admin/nodes.hpp"

namespace keel::admin {

/// Asks each replica in `health` that is up what it knows. Adds that to its row, and adds a row for
/// each replica and each broker group that is missing.
void add_missing_members(Cluster& cluster, Health& health);

}  // namespace keel::admin
