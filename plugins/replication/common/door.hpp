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
class Door {
 public:
  /// The link is closed when this returns.
  using Welcome = std::function<void(Link&)>;

  Door(Socket listener, Duration patience, Welcome welcome);

 private:
  struct Visit {
    std::atomic<bool> is_over = false;
    std::jthread thread;
  };

  void accept_all(const std::stop_token& stop);
  void receive(const std::stop_token& stop, Socket socket) const;

  const Socket listener_;
  const Duration patience_;
  const Welcome welcome_;
  std::list<Visit> visits_;
  std::jthread thread_;
};

}  // namespace keel::replication
