#pragma once

#include <keel/function_ref.hpp>
#include <keel/host.hpp>
#include <memory>
#include <string>

#include <keel/services/guarding.hpp>
#include "net/loop.hpp"
#include "remoting/command.hpp"
#include "remoting/frame_writer.hpp"

namespace keel::rpc {

/// A Remoting connection to one broker, which all calls share. It probes a broker that falls
/// silent. Once that has failed, requests are refused at once until a new connection is answered.
///
/// Threading: any thread. The callbacks run on the loop's.
class Link {
 public:
  /// The command is valid during the call. An error is about the way there, never the broker's.
  using OnReply = std::function<void(const Result<const remoting::Command*>&)>;
  using OnRequest = std::function<void(const remoting::Command&)>;
  /// Adds the fields and the body.
  using Write = FunctionRef<void(remoting::FrameWriter&)>;

  struct Options {
    /// For people, such as `broker group "a" at 10.0.0.1:10911`.
    std::string name;
    std::string address;
    /// The broker counts as dead when it has sent nothing for so long.
    TimeMs longest_silence_ms = 0;
    OnRequest on_request;
    /// If set, every request is signed.
    const Credentials* credentials = nullptr;
  };

  static std::shared_ptr<Link> open(Loop& loop, Host host, Options options);
  virtual ~Link() = default;

  /// `hold_ms` is how long the request allows the broker to hold it.
  virtual void ask(remoting::RequestCode code, Write write, OnReply on_reply, TimeMs hold_ms) = 0;

  virtual bool is_up() const = 0;

  /// Fails what is in flight, and all that follows. Until then the link keeps itself alive.
  virtual void close() = 0;
};

}  // namespace keel::rpc
