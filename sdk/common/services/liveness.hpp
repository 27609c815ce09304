// Whether a node still makes progress.
#pragma once

#include <chrono>
#include <functional>
#include <keel/result.hpp>
#include <string>

namespace keel {

/// Threading: any thread.
class Liveness {
 public:
  static constexpr std::chrono::seconds heartbeat_interval{2};

  /// Watches a thread that serves many clients. That thread must call the returned function every
  /// `heartbeat_interval`. Destroying the function ends the watch. `name` starts a sentence, as in
  /// "thread 1 of transport.remoting".
  [[nodiscard]] virtual std::function<void()> watch_thread(std::string name) = 0;

  /// Fails, and names the cause, if a watched thread or the broker's write lock has been stuck for
  /// 10 s. It waits for neither.
  virtual Status check() const = 0;

 protected:
  ~Liveness() = default;
};

}  // namespace keel
