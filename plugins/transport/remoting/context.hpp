#pragma once

#include <functional>
#include <keel/host.hpp>
#include <keel/message.hpp>
#include <keel/services/guarding.hpp>
#include <keel/transport.hpp>
#include "common/call_meter.hpp"
#include "net/port_tls.hpp"
#include "refused_masters.hpp"

namespace keel::remoting {

class MasterLinks;
struct Proxy;

/// What all parts of the transport share. It is constant while the transport runs.
struct RemotingContext {
  Host host;
  Routing& routing;
  Registering& registering;
  const Inventory& inventory;
  const Guard& guard;
  AccountCopies& account_copies;
  const std::string cluster;
  /// Null on a node that is only a name server, which is sent no broker's requests.
  const BrokerServices* broker;
  MemoryBudget& memory;
  MasterLinks& master_links;
  Clustering& clustering;
  PortTls& port_tls;
  /// For dialling other nodes. Null while that is done in plain text.
  const security::TlsProvider node_tls;
  const bool requires_tls_of_nodes;
  const bool requires_tls = host.flag("require_tls");
  const std::int32_t max_pull_messages =
      static_cast<std::int32_t>(host.number("max_pull_messages"));
  const CallMeter meter{host};
  TimeMs started = host.now_ms();
  /// Goes into message ids, and clients dial it to look a message up.
  IpEndpoint store_host = {};
  /// As routes give it.
  std::string own_address = {};
  Proxy* proxy = nullptr;
  const std::shared_ptr<RefusedMasters> refused_masters = std::make_shared<RefusedMasters>();
};

}  // namespace keel::remoting
