#pragma once

#include <keel/host.hpp>
#include <keel/services/routing.hpp>
#include <keel/transport.hpp>
#include <map>
#include <mutex>

#include "client/socket.hpp"
#include "cluster/placement.hpp"
#include "net/loop.hpp"

namespace keel::rpc {

class LocalMaster;
class RemoteMaster;

/// Finds the masters of a topic. Each call looks at the current route, and so follows a failover.
///
/// Threading: any thread. No call blocks.
class Cluster {
 public:
  /// The topic by which name servers list the brokers that create topics on demand.
  static constexpr const char* model_topic = "TBW102";

  struct Topic {
    RouteQueues shares;
    /// Only its attributes hold for every share.
    TopicConfig config;
  };

  /// `own_address` is this transport's.
  Cluster(const TransportContext& node, Loop& loop, Host host, std::string own_address,
          OnCheck on_check);

  void find(const std::string& topic, Done<Result<RouteQueues>> done);
  void describe(const std::string& topic, Done<Result<Topic>> done);
  void find_master(const std::string& topic, const std::string& broker, Done<FoundMaster> done);

  /// The one to ask about what all should agree on. For an unknown topic, this node's own if it is
  /// a master.
  void find_any_master(const std::string& topic, Done<FoundMaster> done);

  /// Creates the topic here and wherever the model topic is, and waits briefly for its route.
  void create(const std::string& topic, const TopicConfig& config, Done<Status> done);

  /// Closes the connections that no call has wanted for a minute.
  void sweep();

  /// Fails what has been forwarded, and all that would be.
  void close();

 private:
  struct Remote {
    std::shared_ptr<RemoteMaster> master;
    TimeMs wanted = 0;
  };

  /// Null unless this node is a master now.
  std::shared_ptr<Master> own_master();
  FoundMaster remote_master(const BrokerSet& brokers);
  FoundMaster best_master(const RouteQueues& shares) const;
  void describe_among(const std::string& topic, RouteQueues shares, Done<Result<Topic>> done);
  void create_on(const std::vector<std::shared_ptr<Master>>& masters, const std::string& topic,
                 const TopicConfig& config, Done<Status> done);
  void await_route(const std::string& topic, std::size_t shares, int tries, Done<Status> done);

  Routing& routing_;
  const Guard& guard_;
  Loop& loop_;
  Host host_;
  OnCheck on_check_;
  std::shared_ptr<LocalMaster> local_;
  /// Runs the connections to other nodes. Its thread starts with the first.
  client::EventLoop forwarding_;

  std::mutex mutex_;
  /// By broker name and address, since two topics' routes may disagree for a moment.
  std::map<std::pair<std::string, std::string>, Remote> remotes_;
  bool is_closed_ = false;
};

}  // namespace keel::rpc
