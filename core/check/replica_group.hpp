#pragma once

#include <deque>

#include "check/embedded_broker.hpp"
#include "check/plugin_under_test.hpp"
#include "check/watched_replication.hpp"

namespace keel::check {

/// One or two brokers in this process that run the replication plugin under test. Its functions
/// throw when the plugin does not do its part.
class ReplicaGroup {
 public:
  struct Replica {
    /// Where its plugin listens. It gets the same address again after a restart.
    std::vector<std::string> addresses;
    std::unique_ptr<node::Hosts> hosts;
    std::unique_ptr<Storage> storage;
    std::unique_ptr<WatchedReplication> replication;
    std::unique_ptr<EmbeddedBroker> broker;
  };

  /// As in `check_replication`. Nothing runs yet.
  ReplicaGroup(const PluginUnderTest& subject, std::vector<std::string> second_settings,
               Patience patience);
  ReplicaGroup(const ReplicaGroup&) = delete;
  ReplicaGroup& operator=(const ReplicaGroup&) = delete;
  ~ReplicaGroup() { stop(); }

  std::deque<Replica>& replicas() { return replicas_; }
  std::string first_breach() const { return findings_.first_breach(); }

  /// Starts those that are not running. One with no storage gets an empty one.
  void start();
  void stop();
  /// Its storage and its plugin's object stay.
  void stop(Replica& replica);

  /// Waits until one has been told to lead.
  Replica& leader();

  /// Returns once the leader has acknowledged it, or with the last refusal if it will not.
  Status send(const std::string& body);

 private:
  void start(Replica& replica, std::vector<std::string> imposed);

  const PluginUnderTest& subject_;
  const std::vector<std::string> second_settings_;
  const Patience patience_;
  /// It is random, so that the check meets no other broker in a coordinator such as etcd.
  const std::string name_;
  ReplicaFindings findings_;
  std::deque<Replica> replicas_;
};

}  // namespace keel::check
