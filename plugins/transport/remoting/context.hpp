#pragma once

#include <functional>
#include <keel/host.hpp>
#include <keel/message.hpp>
#include <keel/services/guarding.hpp>
#include <keel/transport.hpp>
#include "common/call_meter.hpp"
#include "security/tls.hpp"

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
  const bool requires_tls = host.flag("require_tls");
  const std::int32_t max_pull_messages =
      static_cast<std::int32_t>(host.number("max_pull_messages"));
  const CallMeter meter{host};
  /// It may be made when it is first asked for. Null if that fails.
  std::function<const security::TlsContext*()> tls = {};
  TimeMs started = host.now_ms();
  /// Goes into message ids, and clients dial it to look a message up.
  IpEndpoint store_host = {};
  /// Null without `proxy_listen`.
  Proxy* proxy = nullptr;
};

}  // namespace keel::remoting
