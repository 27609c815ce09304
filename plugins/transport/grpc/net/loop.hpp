#pragma once

#include <keel/services/gateway.hpp>
#include <memory>

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming): Asio's name.
}

namespace keel::rpc {

/// The plugin's own thread. It accepts connections, and owns all that waits: long polls, Telemetry
/// streams and small sends. Calls that can answer at once stay on gRPC's threads.
class Loop final : public Executor {
 public:
  Loop();
  ~Loop();

  void post(Task task) override;
  void post_after(std::chrono::milliseconds delay, Task task) override;
  [[nodiscard]] Timer after(std::chrono::milliseconds delay, Task task) override;

  /// Runs what has been posted, and ends the thread.
  void stop();

  boost::asio::io_context& io();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace keel::rpc
