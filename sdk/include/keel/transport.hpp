// A transport serves one protocol. It translates, and leaves every messaging rule to the broker.
#pragma once

#include <keel/memory.hpp>
#include <keel/plugin.hpp>
#include <keel/result.hpp>
#include <keel/tls.hpp>
#include <string>
#include <vector>

namespace keel {

// The headers in keel/services declare these. A transport calls them directly on its own threads,
// and names its client in each call; see <keel/services/caller.hpp>.
class Assigning;
class Catalog;
class Deferring;
class Deleting;
class Explaining;
class Finding;
class Gateways;
class Guard;
class Inspecting;
class Inventory;
class LiteTopics;
class Locking;
class Membership;
class Metering;
class Offsets;
class Popping;
class Producing;
class Pulling;
class Registering;
class Resetting;
class Routing;
class Rows;
class TestControls;
class Waiting;

// These serve only the transports that come with Keel, so the SDK has no headers for them.
class AccountCopies;
class Accounts;
class Backlogs;
class Clustering;
class Liveness;
class LocalPorts;

struct BrokerServices {
  Accounts& accounts;
  Assigning& assigning;
  Catalog& catalog;
  Deferring& deferring;
  Deleting& deleting;
  Explaining& explaining;
  Finding& finding;
  Inspecting& inspecting;
  LiteTopics& lite_topics;
  Locking& locking;
  Membership& membership;
  Metering& metering;
  Offsets& offsets;
  Popping& popping;
  Producing& producing;
  Pulling& pulling;
  Resetting& resetting;
  Rows& rows;
  TestControls& test_controls;
  Waiting& waiting;
  Backlogs& backlogs;
};

struct TransportContext {
  /// The host, or host:port, that clients are told to dial. Empty: the listening address.
  std::string advertise;
  /// The name in `broker.cluster`. A topic of that name is routed to each of its broker groups.
  std::string cluster;
  Routing& routing;
  Registering& registering;
  const Inventory& inventory;
  const Guard& guard;
  AccountCopies& account_copies;
  /// For a transport whose clients talk to one node about the topics of the whole cluster.
  Gateways& gateways;
  LocalPorts& local_ports;
  /// Null on a node that has no storage.
  const BrokerServices* broker;
  Liveness& liveness;
  /// Charge to it whatever a client can make the transport hold. It outlives the transport.
  MemoryBudget& memory;
  /// How many CPUs the node may use, by its cgroup's quota and its affinity.
  unsigned cpus;
  Clustering& clustering;
  NodeTls tls = {};
};

/// One entry of the `ready` line, such as {"remoting", "127.0.0.1:10911"}.
struct Endpoint {
  std::string name;
  std::string address;
};

/// Ownership: all that the context names outlives `stop`.
class Transport {
 public:
  virtual ~Transport() = default;

  /// Returns once it answers requests. After a failure nothing is left running.
  virtual Result<std::vector<Endpoint>> start(const TransportContext& context) = 0;

  /// Closes its sessions, cancels its waits and ends its threads. The callbacks of its calls may
  /// still run afterwards, until the transport is destroyed.
  virtual void stop() = 0;
};

/// `create` is a function: Result<std::unique_ptr<Transport>>(Host). It checks the settings,
/// and leaves ports and writes to `start`: `keel config check` destroys the object unstarted.
template <auto create>
const keel_plugin* transport_plugin(const About& about) {
  return detail::describe_factory<Transport, create>(KEEL_PLUGIN_TRANSPORT, about);
}

}  // namespace keel
