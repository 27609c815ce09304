#pragma once

#include <memory>
#include <optional>
#include <span>

#include "common/acceptor.hpp"
#include "dispatcher.hpp"
#include "net/connection.hpp"
#include "net/worker.hpp"

namespace keel::remoting {

/// Accepts on one port, on the first worker's thread, and spreads the connections over all workers.
class Listener {
 public:
  Listener(std::span<const std::unique_ptr<Worker>> workers, Dispatcher dispatcher,
           std::size_t max_connections);

  /// Before the workers start. Returns the address that it got.
  Result<IpEndpoint> listen(const IpEndpoint& address);

  /// [any thread, while the workers run] Opens a connection within this process, and gives the
  /// client's end. Nothing if the process has no descriptors left.
  std::optional<int> connect_locally();

  /// After the workers have stopped.
  void close();

 private:
  Worker& next_worker() const { return *workers_[accepted_ % workers_.size()]; }
  Status admit(Socket socket);

  std::span<const std::unique_ptr<Worker>> workers_;
  const Dispatcher dispatcher_;
  const std::size_t max_connections_;
  std::optional<transport::Acceptor> acceptor_;
  std::size_t accepted_ = 0;
};

}  // namespace keel::remoting
