// Connections from one part of a node to its own Remoting ports, which do not use the network. They
// work even if the node's advertised address can be reached only from outside.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

namespace keel {

/// Threading: any thread.
class LocalPorts {
 public:
  /// As `connect`.
  using Connect = std::function<std::optional<int>(std::string_view address)>;

  /// For the transport that serves the ports. It passes null before it stops, and no call of the
  /// earlier function follows.
  virtual void serve(Connect connect) = 0;

  /// Gives the descriptor of a connected socket, which the caller must close. Nothing unless
  /// `address` is one by which routes or `Inventory::name_servers` name this node.
  virtual std::optional<int> connect(std::string_view address) = 0;

 protected:
  ~LocalPorts() = default;
};

}  // namespace keel
