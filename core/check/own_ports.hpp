// Finds the TCP ports that this process listens on, and connects to them. Since the checks connect
// to nothing else, a plugin that reports a wrong address cannot make them disturb another program.
#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "check/waiting.hpp"

namespace keel::check {

struct OwnPort {
  sockaddr_storage address = {};
  std::uint16_t number = 0;
};

std::vector<OwnPort> listening_ports();

/// How many connections this process has accepted on that port, and not closed.
std::size_t accepted_connections(const OwnPort& port);

/// Throws unless the ports that this process listens on are those that `addresses` name. An address
/// of a bound UDP socket, or one that is no host:port, is let pass.
void require_reported(const std::vector<std::string>& addresses);

/// Throws if this process listens on a port. `when` ends the error's sentence.
void require_no_port(std::string_view when);

/// Bytes that break most protocols.
std::vector<std::string> garbage_samples();

/// A client's end of a connection.
class ClientSocket {
 public:
  ClientSocket(const OwnPort& port, Patience patience);
  ClientSocket(const ClientSocket&) = delete;
  ClientSocket& operator=(const ClientSocket&) = delete;
  ~ClientSocket();

  /// Sends as much as the server takes before it closes or stops reading.
  void send(std::string_view bytes) const;
  /// Tells the server that no more will come.
  void end() const;
  /// Makes the destructor reset the connection, as when a client is killed.
  void reset_on_close() const;
  /// Drops what the server sends. False if it has not closed the connection in time.
  bool await_close() const;

 private:
  int descriptor_;
  Patience patience_;
};

}  // namespace keel::check
