// What the running nodes say about themselves.
#pragma once

#include "admin/cluster.hpp"
#include "admin/finding.hpp"

namespace keel::admin {

struct Health {
  /// One for each replica that the name server lists, each missing member and each refused master.
  Json replicas;
  /// Empty if every member is there, answers and is in sync.
  std::vector<std::string> problems;
  /// About the members that are missing, and those that miss etcd, a name server or their master.
  Findings findings = {};
};

/// Whether a row has more than fits in a table.
enum class Detail : std::uint8_t { brief, full };

Result<Health> check_health(Cluster& cluster, Detail detail = Detail::brief);

/// Each is as in common/services/clustering.hpp, and asks every node that it concerns.
Result<Json> transfer_leadership(Cluster& cluster, std::string_view broker,
                                 std::optional<std::uint32_t> to);
Result<Json> forget_member(Cluster& cluster, std::string_view broker,
                           std::optional<std::uint32_t> replica);

/// Those of every replica of every broker group, or of the one named, with their calls, errors and
/// the seconds spent in them. A replica that does not answer is left out, unless none does.
Result<Json> list_plugins(Cluster& cluster, const std::string& broker,
                          Detail detail = Detail::brief);

}  // namespace keel::admin
