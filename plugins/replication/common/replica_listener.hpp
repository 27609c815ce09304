#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <thread>

#include "common/link.hpp"

namespace keel::replication {

/// Accepts connections from other replicas, and gives each a thread. Replicas are few, and this way
/// one that reads old segments from the disk delays no other.
///
/// Ownership: destroying it closes every connection, and waits for their threads.
class ReplicaListener {
 public:
  /// The link is closed when this returns.
  using LinkHandler = std::function<void(Link&)>;

  ReplicaListener(Socket listener, Duration timeout, LinkHandler handle_link);

 private:
  struct Connection {
    std::atomic<bool> is_over = false;
    std::jthread thread;
  };

  void accept_all(const std::stop_token& stop);
  void serve(const std::stop_token& stop, Socket socket) const;

  const Socket socket_;
  const Duration timeout_;
  const LinkHandler handle_link_;
  std::list<Connection> connections_;
  std::jthread thread_;
};

}  // namespace keel::replication
