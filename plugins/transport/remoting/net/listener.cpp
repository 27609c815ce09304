#include "net/listener.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <utility>

namespace keel::remoting {
namespace {

namespace ip = boost::asio::ip;

ip::tcp::endpoint to_asio(const IpEndpoint& endpoint) {
  if (endpoint.is_v6) {
    return {ip::address_v6{std::bit_cast<ip::address_v6::bytes_type>(endpoint.ip)}, endpoint.port};
  }
  return {ip::address_v4{load_big_endian<std::uint32_t>(endpoint.ip.data())}, endpoint.port};
}

}  // namespace

Listener::Listener(std::span<const std::unique_ptr<Worker>> workers, Dispatcher dispatcher,
                   std::size_t max_connections)
    : workers_(workers), dispatcher_(std::move(dispatcher)), max_connections_(max_connections) {}

Result<IpEndpoint> Listener::listen(const IpEndpoint& address) {
  IpEndpoint bound = address;
  try {
    Worker& first = *workers_.front();
    transport::Acceptor& acceptor =
        acceptor_.emplace(first.io(), first.context().host, to_asio(address));
    bound.port = acceptor.address().port();
    acceptor.start({.admit = std::bind_front(&Listener::admit, this),
                    .next_home = [this]() -> auto& { return next_worker().io(); }});
  } catch (const boost::system::system_error& failed) {
    const bool is_busy = failed.code() == boost::asio::error::address_in_use;
    return Error{
        Cause::io,
        fmt::format("{}. {}", failed.code().message(),
                    is_busy ? "Stop the program that uses the port, or choose another port."
                            : "Choose an address of this machine, and a port above 1023.")};
  }
  return bound;
}

std::optional<int> Listener::connect_locally() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return std::nullopt;
  Worker& worker = *workers_.back();
  worker.post([this, &worker, end = ends[0]] {
    Socket socket{worker.io()};
    boost::system::error_code failed;
    socket.assign(ip::tcp::v4(), end, failed);
    if (failed) return void(::close(end));
    worker.adopt(std::make_shared<ClientConnection>(worker, dispatcher_, std::move(socket)));
  });
  return ends[1];
}

void Listener::close() { acceptor_.reset(); }

Status Listener::admit(Socket socket) {
  Worker& worker = next_worker();
  ++accepted_;
  std::size_t open = 0;
  for (const auto& each : workers_) open += each->connection_count();
  if (open >= max_connections_) {
    return Error{Cause::limit_reached,
                 fmt::format("{} are open. Raise max_connections to allow more.", open)};
  }
  if (Status room = worker.check_room_for_connection(); !room) return room;
  worker.adopt(std::make_shared<ClientConnection>(worker, dispatcher_, std::move(socket)));
  return {};
}

}  // namespace keel::remoting
