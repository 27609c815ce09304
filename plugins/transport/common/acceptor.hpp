// Header-only, because each plugin must have Asio to itself.
#pragma once

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <functional>
#include <keel/host.hpp>
#include <keel/result.hpp>
#include <string>
#include <utility>

#include "common/descriptors.hpp"

namespace keel::transport {

/// Accepts connections on one port, but leaves the store its last file descriptors.
///
/// Threading: the handlers run on the thread of `io`. Destroy it after that has stopped.
class Acceptor {
 public:
  using Tcp = boost::asio::ip::tcp;
  /// Naming the executor spares every operation Asio's type-erased one.
  using Socket = boost::asio::basic_stream_socket<Tcp, boost::asio::io_context::executor_type>;

  struct Handlers {
    /// Turns the connection away by failing, with the cause and the fix.
    std::function<Status(Socket)> admit;
    /// Where the next socket will live, if not in `io`.
    std::function<boost::asio::io_context&()> next_home = {};
  };

  /// Both throw boost::system::system_error. Of a name's addresses, it prefers IPv4.
  Acceptor(boost::asio::io_context& io, Host host, const Tcp::endpoint& address)
      : io_(io),
        host_(host),
        acceptor_(io, address),
        bound_(acceptor_.local_endpoint()),
        pause_(io) {}
  Acceptor(boost::asio::io_context& io, Host host, const std::string& name, std::uint16_t port)
      : Acceptor(io, host, resolve(io, name, port)) {}

  const Tcp::endpoint& address() const { return bound_; }

  void start(Handlers handlers) {
    handlers_ = std::move(handlers);
    accept();
  }

  /// [the thread of `io`] New connections are refused from now on.
  void close() {
    ErrorCode ignored;
    acceptor_.close(ignored);
  }

 private:
  using ErrorCode = boost::system::error_code;

  static Tcp::endpoint resolve(boost::asio::io_context& io, const std::string& host,
                               std::uint16_t port) {
    const auto found =
        Tcp::resolver{io}.resolve(host, std::to_string(port), Tcp::resolver::numeric_service);
    const auto v4 = std::find_if(found.begin(), found.end(), [](const auto& entry) {
      return entry.endpoint().address().is_v4();
    });
    return *(v4 != found.end() ? v4 : found.begin());
  }

  void accept() {
    if (!acceptor_.is_open()) return;
    boost::asio::io_context& home = handlers_.next_home ? handlers_.next_home() : io_;
    acceptor_.async_accept(home, [this](const ErrorCode& failed, Socket socket) {
      if (failed == boost::asio::error::operation_aborted) return;
      if (failed) return pause_after(failed);
      if (is_reserved_descriptor(socket.native_handle())) {
        warn("the last file descriptors are kept for the store. Raise ulimit -n.");
      } else if (const Status admitted = handlers_.admit(std::move(socket)); !admitted) {
        warn(admitted.error().message);
      }
      accept();
    });
  }

  /// While descriptors are short, accepting fails at once, and trying again at once would spin.
  void pause_after(const ErrorCode& failure) {
    warn(failure.message() + ". If descriptors ran out, raise ulimit -n.");
    pause_.expires_after(std::chrono::milliseconds{100});
    pause_.async_wait([this](const ErrorCode& cancelled) {
      if (!cancelled) accept();
    });
  }

  void warn(const std::string& reason) {
    constexpr TimeMs pause_ms = 10'000;
    if (host_.steady_ms() < quiet_until_) return;
    quiet_until_ = host_.steady_ms() + pause_ms;
    host_.warn("refusing new connections: " + reason);
  }

  boost::asio::io_context& io_;
  Host host_;
  Tcp::acceptor acceptor_;
  const Tcp::endpoint bound_;
  boost::asio::steady_timer pause_;
  Handlers handlers_;
  TimeMs quiet_until_ = 0;
};

}  // namespace keel::transport
