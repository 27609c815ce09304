#pragma once

#include <keel/host.hpp>
#include <keel/message.hpp>
#include <keel/transport.hpp>

namespace keel::remoting {

/// The node that requests are served from. Constant while the transport runs.
struct Site {
  Host host;
  Routing& routing;
  const Inventory& inventory;
  /// Null on a node that is only a name server, which is sent no broker's requests.
  const BrokerServices* broker;
  TimeMs started = host.now_ms();
  /// Goes into message ids, and clients dial it to look a message up.
  IpEndpoint store_host = {};
};

}  // namespace keel::remoting
