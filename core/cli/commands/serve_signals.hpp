#pragma once

#include "cli/framework/signals.hpp"

namespace keel::cli {

/// The signals that stop and reload `keel serve`. After SIGTERM or SIGINT the process ends within
/// 10 s, even if one of its threads is stuck.
///
/// Threading: create one, on the main thread, before any other thread starts.
class ServeSignals {
 public:
  ServeSignals();

  /// Waits for a signal. Returns true for SIGHUP, and false once the node must stop.
  bool wait_for_reload() const;

 private:
  const HeldSignals reload_{SIGHUP};
};

}  // namespace keel::cli
