// An event loop, and a connection on it that carries Remoting frames. Asio is slow to compile and
// must not cross a shared library's boundary, so only socket.cpp sees it.
#pragma once

#include <chrono>
#include <functional>
#include <keel/result.hpp>
#include <memory>
#include <optional>
#include <string>

#include "remoting/command.hpp"
#include "security/tls.hpp"

namespace keel::client {

using Clock = std::chrono::steady_clock;

/// Runs tasks and the callbacks of sockets: on a thread of its own, or inside `run_one`.
///
/// Threading: `start_thread`, `post`, `after` and `is_own_thread` on any thread, the rest on one at
/// a time.
class EventLoop {
 public:
  using Task = std::function<void()>;

  EventLoop();
  ~EventLoop();

  /// Does nothing if the thread is running.
  void start_thread();
  /// Runs the tasks that have been posted, and ends the thread. Later tasks are dropped.
  void stop_thread();
  bool is_own_thread() const;

  /// Waits for one event and handles it. False if none came within `timeout`.
  bool run_one(Clock::duration timeout);
  /// Handles the events that need no waiting.
  void run_ready();

  void post(Task task);
  void after(Clock::duration delay, Task task);

 private:
  friend class FrameSocket;
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// One TCP or TLS connection. It does not reconnect.
///
/// Ownership: close it before dropping it, unless it has failed.
/// Threading: the loop's thread. No event runs inside a call, or after `close` or a failure.
class FrameSocket {
 public:
  struct Peer {
    /// "host:port" or "[v6]:port".
    std::string address;
    /// What errors call the peer.
    std::string name = address;
    /// Null for plain text. An error fails the connection.
    security::TlsProvider tls = {};
    /// As in Connection.
    std::function<std::optional<int>(std::string_view address)> open_socket = {};
  };

  struct Events {
    /// The socket has connected, or has taken all of the last write.
    std::function<void()> on_writable;
    /// Bytes have arrived. The frames that they complete follow.
    std::function<void()> on_input;
    /// The frame is valid during the call.
    std::function<void(const remoting::Command&)> on_frame;
    /// The error names the peer, and is Cause::unavailable.
    std::function<void(const Error&)> on_failure;
  };

  static std::shared_ptr<FrameSocket> open(EventLoop& loop, Peer peer, Events events);
  virtual ~FrameSocket() = default;

  virtual bool is_connected() const = 0;
  virtual bool is_writable() const = 0;
  /// Takes the bytes, and leaves an empty buffer in their place. The socket must be writable.
  virtual void write(std::string& bytes) = 0;
  /// While it is paused, only the frames that have been read already are handed over.
  virtual void pause_reading(bool is_paused) = 0;
  virtual void close() = 0;
};

}  // namespace keel::client
