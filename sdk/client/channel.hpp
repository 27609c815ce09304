// The Remoting client. The SDK, the gRPC proxy and the calls to name servers all go through it.
#pragma once

#include <atomic>
#include <keel/client/options.hpp>
#include <keel/services/guarding.hpp>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "client/socket.hpp"
#include "remoting/description.hpp"

namespace keel::client {

/// The requests to one server. It connects when it has to, signs each request, matches replies to
/// requests, and times them out. A lost connection fails all that is in flight on it.
///
/// Ownership: close it before dropping it, and before its loop stops.
/// Threading: any thread. Callbacks run on the loop with no lock held, and must not throw. Only
/// after `close` does one run inside the call that gave it.
class Channel : public std::enable_shared_from_this<Channel> {
 public:
  /// The reply is valid during the call, whatever its code. An error means that none came.
  using OnReply = std::function<void(const Result<const remoting::Command*>&)>;
  /// Appends its reply to `out`. If it leaves that empty, a request that wants one is refused.
  using OnRequest = std::function<void(const remoting::Command& request, std::string& out)>;

  /// For a channel that carries the requests of many clients, none of which should wait for a dead
  /// server. It stays connected and probes a silent server with heartbeats. After a failure it
  /// refuses requests at once, until a probe is answered. It also limits what is in flight.
  struct Monitoring {
    /// The server counts as dead when it has sent nothing for so long.
    Duration longest_silence;
    std::string client_id;
    /// Hears when the server is lost, and when it answers again.
    std::function<void(const Status&)> on_change;
  };

  struct Options {
    FrameSocket::Peer peer;
    /// For each request. It includes the time to connect.
    Duration timeout;
    /// Requests are signed unless the user is empty.
    Credentials credentials = {};
    remoting::Encoding encoding = remoting::Encoding::json;
    OnRequest on_request = {};
    /// A connection that had been open is lost.
    std::function<void()> on_disconnect = {};
    std::optional<Monitoring> monitoring = {};
  };

  static std::shared_ptr<Channel> open(EventLoop& loop, Options options);
  /// Use `open`.
  Channel(EventLoop& loop, Options options) : loop_(loop), options_(std::move(options)) {}

  /// `hold` is how long the request allows the server to keep it, and extends the timeout.
  void ask(const auto& request, OnReply on_reply, Duration hold = {}) {
    submit(encode(request, 0), std::move(on_reply), hold);
  }

  /// Sends a one-way request. The reply is null, and comes once the socket has taken it.
  void tell(const auto& request, OnReply on_written) {
    submit(encode(request, remoting::one_way_flag), std::move(on_written), {});
  }

  /// Connects without a request. The reply is null.
  void connect(OnReply on_connected) {
    submit({next_opaque(), true, {}}, std::move(on_connected), {});
  }

  /// False while a monitored channel refuses requests.
  bool is_up() const { return is_up_; }
  /// Whether it has no connection and no request, so that dropping it loses nothing.
  bool is_unused();

  /// Fails what is in flight, and all that follows.
  void close();

 private:
  struct Frame {
    std::int32_t opaque = 0;
    bool is_one_way = false;
    std::string bytes;
  };

  struct Pending {
    OnReply on_reply;
    Duration timeout;
    Clock::time_point deadline;
  };

  Frame encode(const auto& request, std::int32_t flag) {
    remoting::Header header = request_header(request.code, next_opaque(), options_.encoding);
    header.flag = flag;
    Frame frame{header.opaque, header.is_one_way(), {}};
    remoting::write_frame({frame.bytes, header}, request);
    sign(frame.bytes);
    return frame;
  }

  std::int32_t next_opaque();
  void sign(std::string& frame) const;
  void submit(const Frame& frame, OnReply on_reply, Duration hold);

  // These need the lock.
  Status check_admission(const Frame& frame, Duration hold) const;
  void enqueue(std::string_view bytes);
  void expire_at(Clock::time_point deadline);
  void open_socket();

  // These run on the loop.
  void flush();
  void finish_write();
  void receive(const remoting::Command& frame);
  void answer(std::int32_t opaque, const Result<const remoting::Command*>& reply);
  void expire(Clock::time_point due);
  void fail(Error error);
  void monitor();

  EventLoop& loop_;
  const Options options_;
  std::atomic<std::uint32_t> requests_ = 0;
  std::atomic<bool> is_up_ = true;
  std::atomic<bool> is_closed_ = false;
  std::atomic<std::size_t> writing_bytes_ = 0;

  std::mutex mutex_;
  std::string queued_;
  std::vector<std::int32_t> queued_one_way_;
  /// The loop will call `flush` again without being told.
  bool will_flush_ = false;
  std::map<std::int32_t, Pending> pending_;
  std::set<std::pair<Clock::time_point, std::int32_t>> deadlines_;
  Clock::time_point next_expiry_ = Clock::time_point::max();
  Error last_failure_;
  /// Only the loop changes it, so the loop reads it without the lock.
  std::shared_ptr<FrameSocket> socket_;

  // Only the loop uses these.
  std::string spare_;  ///< An empty buffer that has kept its capacity.
  std::vector<std::int32_t> writing_one_way_;
  Clock::time_point last_heard_;
  int silent_ticks_ = 0;
};

}  // namespace keel::client
