#pragma once

#include <cstdint>
#include <keel/function_ref.hpp>
#include <keel/host.hpp>
#include <keel/result.hpp>
#include <keel/services/routing.hpp>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <keel/services/guarding.hpp>
#include "remoting/connection.hpp"
#include "remoting/frame_writer.hpp"

namespace keel::remoting {

/// Blocking calls to one name server. It connects when it has to, and disconnects when a call is
/// lost.
///
/// Threading: one thread, which `stop` frees within a second.
class NameServerClient {
 public:
  NameServerClient(const Guard& guard, std::string address, std::stop_token stop)
      : guard_(guard), address_(std::move(address)), stop_(std::move(stop)) {}

  Status connect();
  void disconnect() { connection_.reset(); }
  bool is_connected() const { return connection_ != nullptr; }

  /// `write` adds the fields and the body. The reply, whatever its code, lasts until the next call.
  Result<const Command*> call(RequestCode code, FunctionRef<void(FrameWriter&)> write);

  /// Empty if the name server does not know the topic.
  Result<std::vector<RoutePart>> route(std::string_view topic);

  Error refusal(const Command& reply) const;

 private:
  Result<const Command*> await_reply();

  const Guard& guard_;
  const std::string address_;
  const std::stop_token stop_;
  std::unique_ptr<Connection> connection_;
  std::uint16_t last_opaque_ = 0;
};

/// Logs when a job that is tried again and again starts to fail, and when it works again.
class FailureLog {
 public:
  /// `job` continues "cannot".
  FailureLog(Host host, std::string job) : host_(host), job_(std::move(job)) {}

  void note(const Status& outcome);

 private:
  const Host host_;
  const std::string job_;
  std::optional<Cause> failure_;
};

}  // namespace keel::remoting
