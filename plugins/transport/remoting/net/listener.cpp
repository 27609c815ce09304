#include "net/listener.hpp"

#include <fmt/core.h>

#include <bit>
#include <utility>
#include "common/descriptors.hpp"

namespace keel::remoting {
namespace {

namespace ip = boost::asio::ip;

/// While descriptors are short, accepting fails at once, and trying again at once would spin.
constexpr std::chrono::milliseconds pause_after_failure{100};

ip::tcp::endpoint to_asio(const IpEndpoint& endpoint) {
  if (endpoint.is_v6) {
    return {ip::address_v6{std::bit_cast<ip::address_v6::bytes_type>(endpoint.ip)}, endpoint.port};
  }
  return {ip::address_v4{load_big_endian<std::uint32_t>(endpoint.ip.data())}, endpoint.port};
}

}  // namespace

Listener::Listener(std::span<const std::unique_ptr<Worker>> workers, Dispatcher dispatcher,
                   std::size_t max_connections)
    : workers_(workers),
      dispatcher_(std::move(dispatcher)),
      max_connections_(max_connections),
      acceptor_(workers.front()->io()),
      pause_(workers.front()->io()) {}

Result<IpEndpoint> Listener::listen(const IpEndpoint& address) {
  IpEndpoint bound = address;
  try {
    acceptor_ = {acceptor_.get_executor(), to_asio(address), /*reuse_addr=*/true};
    bound.port = acceptor_.local_endpoint().port();
  } catch (const boost::system::system_error& failed) {
    const bool is_busy = failed.code() == boost::asio::error::address_in_use;
    return Error{
        Cause::io,
        fmt::format("{}. {}", failed.code().message(),
                    is_busy ? "Stop the program that uses the port, or choose another port."
                            : "Choose an address of this machine, and a port above 1023.")};
  }
  accept();
  return bound;
}

void Listener::close() {
  boost::system::error_code ignored;
  acceptor_.close(ignored);
}

void Listener::accept() {
  Worker& worker = *workers_[accepted_++ % workers_.size()];
  acceptor_.async_accept(
      worker.io(), [this, &worker](const boost::system::error_code& failed, Socket socket) {
        if (failed == boost::asio::error::operation_aborted) return;
        if (!failed) {
          admit(worker, std::move(socket));
          return accept();
        }
        warn_once(fmt::format("{}. If descriptors ran out, raise ulimit -n.", failed.message()));
        pause_.expires_after(pause_after_failure);
        pause_.async_wait([this](const boost::system::error_code& cancelled) {
          if (!cancelled) accept();
        });
      });
}

void Listener::admit(Worker& worker, Socket socket) {
  std::size_t open = 0;
  for (const auto& each : workers_) open += each->connection_count();
  if (open >= max_connections_) {
    return warn_once(fmt::format("{} are open. Raise max_connections to allow more.", open));
  }
  if (is_reserved_descriptor(socket.native_handle())) {
    return warn_once("the last file descriptors are kept for the store. Raise ulimit -n.");
  }
  is_refusing_ = false;
  worker.adopt(std::make_shared<ClientConnection>(worker, dispatcher_, std::move(socket)));
}

void Listener::warn_once(std::string_view reason) {
  if (std::exchange(is_refusing_, true)) return;
  workers_.front()->site().host.warn(fmt::format("refusing new connections: {}", reason));
}

}  // namespace keel::remoting
