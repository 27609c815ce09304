// Which members a cluster should have, which of them are there, and planned changes to them.
#pragma once

#include <cstdint>
#include <keel/replica_state.hpp>
#include <keel/result.hpp>
#include <keel/services/caller.hpp>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace keel {

/// What one node knows of its cluster. It is empty on a node with no storage.
struct ClusterView {
  ReplicaState replica = {};
  /// The replicas that this broker group has had, unless they were forgotten on purpose.
  std::set<std::uint32_t> known_replicas = {};
  /// The same for the other broker groups, and whether each has a master now.
  std::map<std::string, bool> known_broker_groups = {};
  /// The outcome of the last registration with each name server, by its address.
  std::map<std::string, Status> name_servers = {};
  bool is_stopping = false;
};

/// Threading: any thread.
class Clustering {
 public:
  virtual Result<ClusterView> view(const Caller& caller) const = 0;

  /// Fails, and names the cause, while a load balancer should send no new client here, and a
  /// rolling restart should not go on to the next node.
  virtual Status readiness() const = 0;

  /// As Replication::transfer.
  virtual void transfer(const Caller& caller, std::optional<std::uint32_t> to,
                        Done<Result<std::uint32_t>> done) = 0;

  /// For a master: forgets another broker group, or one replica of its own. Gives whether it knew
  /// that member, and fails with `busy` while the member still seems to run.
  virtual void forget(const Caller& caller, std::string_view broker,
                      std::optional<std::uint32_t> replica, Done<Result<bool>> done) = 0;

 protected:
  ~Clustering() = default;
};

}  // namespace keel
