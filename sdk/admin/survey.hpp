// The state of a whole cluster at one moment, for `keel doctor`.
#pragma once

#include <set>
#include "admin/archive.hpp"
#include "admin/cluster.hpp"
#include "admin/finding.hpp"
#include "admin/nodes.hpp"
#include "admin/progress.hpp"
#include "admin/retention.hpp"

namespace keel::admin {

struct Survey {
  struct Master {
    Broker broker;
    Listing topics;
    /// Each allocator's version and settings, by name.
    std::map<std::string, Json> allocators;
    RetentionRules retention_rules = {};
  };

  /// As one replica sees it.
  struct Archive {
    std::string broker;
    std::int64_t replica = 0;
    bool is_master = false;
    ArchiveState state = {};
  };

  /// A group on one master.
  struct GroupOnBroker {
    std::string broker;
    std::string allocator;
    std::string lite_parent;
    std::string filter;
    /// As the broker lists them. Only Keel gives each its subscriptions.
    Json members = Json::array();
    bool is_broadcasting = false;
    TopicRetention dead_letter_retention = {};
  };

  struct Group {
    std::vector<GroupOnBroker> on_brokers;
    std::map<Queue, QueuePosition> positions;
    /// The queues that its members say they own. It is empty unless all of them have answered.
    std::set<Queue> owned;
  };

  /// As in `check_health`, in detail. Each that is up also has "plugin_faults".
  Json replicas;
  /// Those that answer, by name.
  std::map<std::string, Master> masters;
  std::map<std::string, Group> groups;
  std::vector<RetentionEntry> retention;
  /// As in Health.
  Findings member_findings;
  std::vector<Archive> archives = {};
};

/// A brief one asks no member for its queues, and may lack the positions on topics whose reads
/// neither fail nor have left messages stranded.
Result<Survey> take_survey(Cluster& cluster, Detail detail);

}  // namespace keel::admin
