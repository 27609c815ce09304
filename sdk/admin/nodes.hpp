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

/// Whether a row has more than fits in a table.
enum class Detail : std::uint8_t { brief, full };

Result<Health> check_health(Cluster& cluster, Detail detail = Detail::brief);

/// Those of every replica of every broker group, or of the one named.
Result<Json> list_plugins(Cluster& cluster, const std::string& broker,
                          Detail detail = Detail::brief);

}  // namespace keel::admin
