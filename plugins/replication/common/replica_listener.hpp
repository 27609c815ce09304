#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <thread>

#include "common/link.hpp"

namespace keel::replication {

/// Accepts other replicas, and gives each a thread. They are few, and one that reads old segments
/// from the disk then holds up no other.
///
/// Ownership: destroying it hangs up on all of them, and waits for their threads.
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
