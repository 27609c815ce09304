#pragma once

#include <map>
#include <string>
#include <vector>

#include "gateway/cluster.hpp"

namespace keel::gateway {

/// Registers this node's producers with the masters of their topics, and passes the checks of
/// transactions on to them. Each topic is one producer group.
///
/// Threading: the executor's thread.
class Producers {
 public:
  Producers(Cluster& cluster, const Guard& guard) : cluster_(cluster), guard_(guard) {}

  /// Once for each pair.
  void add(const SendPermit& permit, TransactionListener& listener);
  void remove(const std::string& topic, TransactionListener& listener);

  /// Call it every few seconds: a new master, or a new connection, knows of no producer.
  void rejoin();

  void pass_on(TransactionCheck check);

 private:
  struct Producer {
    SendPermit permit;
    TransactionListener* listener = nullptr;
  };

  void tell_masters(void (Master::*notice)(const std::string&), const std::string& topic);

  Cluster& cluster_;
  const Guard& guard_;
  /// The first is asked next.
  std::map<std::string, std::vector<Producer>> by_topic_;
};

}  // namespace keel::gateway
