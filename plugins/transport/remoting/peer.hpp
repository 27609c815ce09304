#pragma once

#include <chrono>
#include <functional>
#include <keel/message.hpp>
#include <keel/result.hpp>
#include <keel/services/membership.hpp>
#include <keel/services/waiting.hpp>
#include <memory>
#include <optional>
#include <string>

#include "common/call_meter.hpp"
#include "listed_members.hpp"
#include "relays.hpp"
#include "remoting/frame_writer.hpp"
#include "remoting/header.hpp"
#include "request_timers.hpp"

namespace keel::remoting {

class AckBatch;
class ProxySession;
class SendBatch;

/// What a held request may still wait for.
enum class MayWait : std::uint8_t {
  for_messages,
  /// Only for a worker that is reading or filtering on its behalf.
  for_worker,
  no,
};

/// A client's connection, as request handlers see it.
///
/// Threading: only the connection's own thread, except for `post`. Once it has closed, whatever is
/// written to it is dropped.
class Peer : public std::enable_shared_from_this<Peer> {
 public:
  using Task = std::function<void(Peer&)>;

  /// Tries a held request again. It either answers and returns nothing, or says what to wait for,
  /// as far as MayWait allows.
  using Attempt = std::function<std::optional<WaitPoint>(Peer&, MayWait)>;

  Peer(const CallMeter& meter, RequestTimers& timers) : meter_(meter), timers_(timers) {}
  virtual ~Peer() = default;

  virtual std::uint64_t id() const = 0;
  virtual const IpEndpoint& address() const = 0;
  virtual bool is_encrypted() const = 0;
  /// For a proxy's connection: the two calls above speak of its client from now on.
  virtual void stand_for(const IpEndpoint& client, bool is_encrypted) = 0;

  /// Frames appended here are sent at the end of the turn.
  virtual std::string& output() = 0;

  /// Where the answer to `request` goes: nowhere, if it is one-way.
  virtual std::string& output_for(const Header& request) = 0;

  /// Gives the header of the answer to `request`, and counts the time that it has taken.
  Header answering(const Header& request, ResponseCode code, bool is_long_poll = false) {
    timers_.add(request, code, is_long_poll);
    return reply_header(request, code);
  }

  FrameWriter reply(const Header& request, ResponseCode code = ResponseCode::success) {
    return {output_for(request), answering(request, code)};
  }
  void refuse(const Header& request, const Error& error);
  void refuse(const Header& request, ResponseCode code, std::string_view reason);

  /// Whether the client has yet to read much of what it was sent.
  virtual bool is_congested() const = 0;

  /// [any thread] Runs `task` on the connection's thread, later.
  virtual void post(Task task) = 0;

  /// Keeps a request until something changes at `point` or its time is up, and then runs `attempt`,
  /// which owns `bytes` of text. `time` is that of its long poll, and zero if it is none.
  virtual Status hold(const WaitPoint& point, std::chrono::milliseconds time, std::size_t bytes,
                      Attempt attempt) = 0;

  /// Runs `task`, at once or when the congestion has passed. It replaces a waiting task with the
  /// same key, so notices cannot pile up for a client that does not read.
  virtual void when_clear(std::string key, Task task) = 0;

  /// The sends and acknowledgements of this turn, from all connections of the thread.
  virtual SendBatch& sends() = 0;
  virtual AckBatch& acks() = 0;

  /// Who sent the request that is being handled. It is replaced, never changed, so a request that
  /// waits can keep its own.
  std::shared_ptr<const Caller> caller;

  /// Zero until the broker has a reason to reach the client. Closing the connection closes it.
  SessionId session = 0;
  /// Reading pauses while too many sends wait for their commit.
  std::size_t unanswered_sends = 0;
  /// Reading also pauses while so many other requests wait for the broker's answer.
  static constexpr std::size_t max_unanswered_calls = 4'096;
  std::size_t unanswered_calls = 0;
  bool has_registered_broker = false;
  /// The other end is a node that passes on a client's requests.
  bool is_proxied = false;
  /// The common name in the client's verified certificate. Empty if it has none.
  std::string certificate_name;
  Relays relays;
  ListedMembers listed_members;
  /// Null unless its requests are being passed on to brokers. Closing the connection closes it.
  std::shared_ptr<ProxySession> proxy_session;

 private:
  const CallMeter& meter_;
  RequestTimers& timers_;
};

}  // namespace keel::remoting
