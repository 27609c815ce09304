// A client's connections, one for each address, and the thread that serves them.
#pragma once

#include <chrono>
#include <functional>
#include <keel/client/options.hpp>
#include <keel/function_ref.hpp>
#include <memory>
#include <string>

#include "remoting/command.hpp"
#include "remoting/frame_writer.hpp"

namespace keel::client {

using Clock = std::chrono::steady_clock;
using remoting::Command;
using remoting::FrameWriter;
using remoting::RequestCode;

/// Adds a request's fields and body.
using Write = FunctionRef<void(FrameWriter&)>;

/// What servers do unasked. Both run on the network thread.
struct Events {
  /// Appends its reply to `out`. If it leaves that empty, a request that wants one is refused.
  std::function<void(const std::string& address, const Command& request, std::string& out)>
      on_request = {};
  /// A connection that had been open is lost.
  std::function<void()> on_disconnect = {};
};

/// Threading: any thread. Callbacks run on the network thread, with no lock held, and must not
/// throw. Only after `close` does one run inside the call that gave it.
class Network {
 public:
  /// The reply is valid during the call. A failure names the address, and is Cause::unavailable.
  using OnReply = std::function<void(const Result<const Command*>&)>;

  Network(const Connection& connection, Events events);
  ~Network();

  /// Connects if it must. The timeout covers that too.
  void ask(const std::string& address, RequestCode code, Write write, Duration timeout,
           OnReply on_reply);

  /// One-way. The reply is null, and comes once the socket has taken the request.
  void tell(const std::string& address, RequestCode code, Write write, Duration timeout,
            OnReply on_written);

  /// The task is dropped if the network closes first.
  void after(Duration delay, std::function<void()> task);

  bool is_own_thread() const;

  /// Fails what is unanswered, and ends the thread.
  void close();

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace keel::client
