#pragma once

#include <map>
#include <string>
#include <vector>

#include "cluster/cluster.hpp"

namespace keel::rpc {

/// Stands in for this node's producers at the masters of their topics, and passes the checks of
/// transactions on to them. The API has no producer groups, so each topic is one.
///
/// Threading: the loop's thread.
class Producers {
 public:
  class Producer {
   public:
    virtual void ask(TransactionCheck check) = 0;

   protected:
    ~Producer() = default;
  };

  explicit Producers(Cluster& cluster) : cluster_(cluster) {}

  /// Once for each pair.
  void add(const std::string& topic, Producer& producer);
  void remove(const std::string& topic, Producer& producer);

  /// Call it every few seconds: a new master, or a new connection, knows of no producer.
  void rejoin();

  void pass_on(TransactionCheck check);

 private:
  void tell_masters(void (Master::*notice)(const std::string&), const std::string& topic);

  Cluster& cluster_;
  /// The first is asked next.
  std::map<std::string, std::vector<Producer*>> by_topic_;
};

}  // namespace keel::rpc
