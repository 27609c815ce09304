#pragma once

#include <atomic>
#include <keel/services/guarding.hpp>
#include <keel/services/routing.hpp>
#include <keel/transport.hpp>
#include <map>
#include <mutex>

#include "gateway/placement.hpp"

namespace keel::gateway {

/// The error says why there is none.
using FoundMaster = Result<std::shared_ptr<Master>>;

/// Finds the masters of a topic. Each call looks at the current route, and so follows a failover.
///
/// Threading: any thread. No call blocks.
class Cluster {
 public:
  /// `broker` is null on a node with no storage.
  Cluster(Routing& routing, const BrokerServices* broker, const Caller& node,
          GatewayOptions options, OnCheck on_check);

  /// Null unless this node is a master now.
  std::shared_ptr<Master> own_master();
  /// Those that it has a connection to.
  std::vector<std::shared_ptr<Master>> remote_masters();
  bool is_local(const BrokerQueues& part) const { return part.master && *part.master == local_; }

  /// As Routing::admit_requests. It is also null if this node was a master of `route`, and is one
  /// no longer. Find the route again then.
  std::shared_ptr<void> admit_sends(const RouteQueues& route);

  /// While this node's broker group changes its master, these wait.
  void find(const std::string& topic, Done<Result<RouteQueues>> done);
  void describe(const std::string& topic, Done<Result<TopicRoute>> done);
  void find_master(const std::string& topic, const std::string& broker, Done<FoundMaster> done);

  /// Finds the master to ask about settings that all should share. For an unknown topic, this
  /// node's own if it is a master.
  void find_any_master(const std::string& topic, Done<FoundMaster> done);

  /// Creates the topic here and wherever the model topic is, and waits briefly for its route.
  void create(const std::string& topic, const TopicConfig& config, Done<Status> done);

  /// Closes the connections that no call has used for a minute.
  void sweep();

  /// Fails what has been forwarded, and all that would be.
  void close();

 private:
  struct Remote {
    std::shared_ptr<Master> master;
    TimeMs last_used = 0;
  };

  /// It needs the lock. Returns whether any connection to that broker group is left.
  bool drop_former_masters_that_are_down(const std::string& name, std::string_view present);
  void drop_own_former_masters();
  FoundMaster remote_master(const BrokerSet& brokers);
  FoundMaster best_master(const RouteQueues& route) const;
  void describe_among(const std::string& topic, RouteQueues route, Done<Result<TopicRoute>> done);
  void create_on(const std::vector<std::shared_ptr<Master>>& masters, const std::string& topic,
                 const TopicConfig& config, Done<Status> done);
  void await_route(const std::string& topic, std::size_t brokers, int tries, Done<Status> done);

  Routing& routing_;
  const GatewayOptions options_;
  OnCheck on_check_;
  std::shared_ptr<Master> local_;

  std::mutex mutex_;
  /// By broker name and address, since two topics' routes may disagree for a moment.
  std::map<std::pair<std::string, std::string>, Remote> remotes_;
  /// Whether `remotes_` may hold a replica of the own broker group. If not, a master's look-up of
  /// itself needs no lock.
  std::atomic<bool> has_own_former_masters_ = false;
  bool is_closed_ = false;
};

}  // namespace keel::gateway
