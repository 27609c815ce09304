#pragma once

#include <chrono>

#include "cli/framework/signals.hpp"

namespace keel::cli {

/// The signals that stop and reload `keel serve`. SIGTERM starts the drain time, which SIGINT or a
/// second signal cuts short. The process ends within 10 s after that, even if a thread is stuck.
///
/// Threading: create one, on the main thread, before any other thread starts.
class ServeSignals {
 public:
  ServeSignals();

  /// Makes the end of standard input count as Ctrl-C, so that a killed test leaves no broker.
  static void stop_at_end_of_input();

  /// Call it once the node serves. Before that there are no clients to wait for.
  static void set_drain_time(std::chrono::milliseconds time);

  /// Waits for a signal. Returns true for SIGHUP, and false once the node must stop.
  bool wait_for_reload() const;

  /// Call it once the node must stop.
  void wait_for_drain_time() const;

 private:
  const HeldSignals reload_{SIGHUP};
};

}  // namespace keel::cli
