// What the running nodes say about themselves.
#pragma once

#include "admin/cluster.hpp"

namespace keel::admin {

struct Health {
  /// One for each replica that the name server lists.
  Json replicas;
  /// The first that cannot be reached, or the first broker group without a master.
  Status problem;
};

Result<Health> check_health(Cluster& cluster);

/// Those of every replica of every broker group, or of the one named.
Result<Json> list_plugins(Cluster& cluster, const std::string& broker);

}  // namespace keel::admin
