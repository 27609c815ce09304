// Finding, listing and describing consumer groups. A figure that a broker cannot give, as Apache's
// cannot, is null.
#pragma once

#include "admin/cluster.hpp"
#include "admin/nodes.hpp"

namespace keel::admin {

struct Group {
  /// The brokers that have the group, and its settings on each.
  std::vector<Broker> brokers;
  std::vector<Json> settings;
};

/// Under RocketMQ's names. Null if the broker does not have the group.
Result<Json> group_settings_on(Cluster& cluster, const Broker& broker, const std::string& name);

/// Fails if no broker has it.
Result<Group> find_group(Cluster& cluster, const std::string& name, Replica replica);

/// `with_system`: also those of the brokers and their tools.
Result<Json> list_groups(Cluster& cluster, bool with_system);

/// In brief, it has "member_count" in place of the arrays "members" and "queues", and asks no
/// member. In full, it waits for the members as long as for any other answer.
Result<Json> describe_group(Cluster& cluster, const std::string& name,
                            Detail detail = Detail::full);

/// Those two arrays by themselves. A member that takes over 500 ms counts as not answering.
Result<Json> list_group_queues(Cluster& cluster, const std::string& name);
Result<Json> list_group_members(Cluster& cluster, const std::string& name);

}  // namespace keel::admin
