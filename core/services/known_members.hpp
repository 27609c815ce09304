#pragma once

#include <keel/replication.hpp>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "broker/components.hpp"
#include "common/services/clustering.hpp"
#include "routing/route_table.hpp"

namespace keel::services {

/// The replicas and broker groups that a master has seen. They are rows in its log, so a member
/// that stops is missed, across restarts and failovers, until an operator says to forget it.
///
/// Threading: any thread.
class KnownMembers {
 public:
  KnownMembers(const broker::Components& broker, const Replication& replication,
               routing::RouteTable& routes)
      : broker_(broker), replication_(replication), routes_(routes) {}

  /// On a master, adds the members that are there now.
  void record_present();

  /// On a master that a promoted slave has displaced: records that, so that it still knows after
  /// the name servers have forgotten, and counts what is stranded.
  void record_displacement();
  /// Lets such a master serve from its next start on.
  Result<bool> forget_displacement();

  /// Fills in the known replicas and broker groups.
  void describe(ClusterView& view);

  /// As in Clustering.
  Result<bool> forget_replica(std::uint32_t id);
  Result<bool> forget_broker_group(const std::string& name);

 private:
  /// The other broker groups in the routes, and whether each has a master. Nothing until a name
  /// server has answered.
  std::optional<std::map<std::string, bool>> listed_broker_groups() const;
  bool has_row(std::string_view table, const std::string& key) const;
  Result<bool> erase_row(std::string_view table, const std::string& key);

  const broker::Components broker_;
  const Replication& replication_;
  routing::RouteTable& routes_;
  /// Keeps a member that is being forgotten from being recorded again by an earlier look.
  std::mutex mutex_;
  bool is_displacement_forgotten_ = false;
};

}  // namespace keel::services
