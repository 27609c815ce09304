// Remoting through one address. The proxy gives clients routes that all lead back to it. It passes
// their requests on unchanged, over a connection of each client's own to each master. So a master
// checks the client's own signature, counts it as a member, and can send it requests.
#pragma once

#include <string>

#include <mutex>
#include "client/socket.hpp"
#include "common/services/local_ports.hpp"

namespace keel::remoting {

/// What the sessions of all clients share.
struct Proxy {
  explicit Proxy(LocalPorts& ports) : local_ports(ports) {}

  LocalPorts& local_ports;
  /// What clients dial. Empty without `proxy_listen`.
  std::string address;
  /// It runs every connection to a master.
  client::EventLoop loop;
  std::once_flag loop_started;
};

}  // namespace keel::remoting
