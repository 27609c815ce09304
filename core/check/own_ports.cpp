#include "check/own_ports.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <random>
#include <stdexcept>
#include <system_error>

#include "common/address.hpp"

namespace keel::check {
namespace {

struct OwnSocket {
  OwnPort port;
  bool is_listening;
  bool is_tcp;
};

int socket_option(int descriptor, int name) {
  int value = 0;
  socklen_t size = sizeof value;
  getsockopt(descriptor, SOL_SOCKET, name, &value, &size);
  return value;
}

std::vector<OwnSocket> own_sockets() {
  std::vector<OwnSocket> sockets;
  for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/fd"}) {
    const int descriptor = std::stoi(entry.path().filename());
    OwnPort port;
    socklen_t size = sizeof port.address;
    // The standard streams may be sockets of whoever started the check.
    if (descriptor <= STDERR_FILENO ||
        getsockname(descriptor, reinterpret_cast<sockaddr*>(&port.address), &size) != 0 ||
        (port.address.ss_family != AF_INET && port.address.ss_family != AF_INET6))
      continue;
    // Both families keep the port in the same place.
    port.number = ntohs(reinterpret_cast<const sockaddr_in*>(&port.address)->sin_port);
    sockets.push_back({port, socket_option(descriptor, SO_ACCEPTCONN) != 0,
                       socket_option(descriptor, SO_TYPE) == SOCK_STREAM});
  }
  return sockets;
}

}  // namespace

std::vector<OwnPort> listening_ports() {
  std::vector<OwnPort> ports;
  for (const OwnSocket& socket : own_sockets()) {
    if (socket.is_listening) ports.push_back(socket.port);
  }
  return ports;
}

std::size_t accepted_connections(const OwnPort& port) {
  return std::ranges::count_if(own_sockets(), [&](const OwnSocket& socket) {
    return socket.is_tcp && !socket.is_listening && socket.port.number == port.number;
  });
}

void require_reported(const std::vector<std::string>& addresses) {
  const std::vector<OwnSocket> sockets = own_sockets();
  std::vector<std::uint16_t> reported;
  for (const std::string& address : addresses) {
    const std::optional<std::uint16_t> number = split_address(address).port_number();
    if (!number) continue;
    reported.push_back(*number);
    const auto serves_it = [wanted = *number](const OwnSocket& socket) {
      return socket.port.number == wanted && (socket.is_listening || !socket.is_tcp);
    };
    if (std::ranges::any_of(sockets, serves_it)) continue;
    throw std::runtime_error(fmt::format(
        "start reports {}, but nothing listens there. Report the port that was bound.", address));
  }
  for (const OwnPort& port : listening_ports()) {
    if (std::ranges::count(reported, port.number) != 0) continue;
    throw std::runtime_error(
        fmt::format("it listens on port {}, which start does not report", port.number));
  }
}

void require_no_port(std::string_view when) {
  if (const std::vector<OwnPort> ports = listening_ports(); !ports.empty())
    throw std::runtime_error(fmt::format("it listens on port {} {}", ports.front().number, when));
}

std::vector<std::string> garbage_samples() {
  std::mt19937 random{10911};
  std::string noise(std::size_t{1} << 16, '\0');
  std::ranges::generate(noise, [&] { return static_cast<char>(random()); });
  return {"\n",
          "\r\n\r\n",
          "x",
          "GET / HTTP/1.1\r\n\r\n",
          std::string(64, '\0'),
          std::string(64, '\xff'),
          "\x7f\xff\xff\xff%s%n",
          std::string(std::size_t{1} << 20, 'x'),
          noise};
}

ClientSocket::ClientSocket(const OwnPort& port, Patience patience)
    : descriptor_(socket(port.address.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0)),
      patience_(patience) {
  const timeval limit{patience.count() / 1'000, patience.count() % 1'000 * 1'000};
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
    setsockopt(descriptor_, SOL_SOCKET, option, &limit, sizeof limit);
  // Linux takes the wildcard address for loopback.
  if (connect(descriptor_, reinterpret_cast<const sockaddr*>(&port.address), sizeof port.address) ==
      0)
    return;
  const int reason = errno;
  close(descriptor_);
  throw std::system_error(reason, std::generic_category(),
                          fmt::format("cannot connect to its port {}", port.number));
}

ClientSocket::~ClientSocket() { close(descriptor_); }

void ClientSocket::send(std::string_view bytes) const {
  ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

void ClientSocket::end() const { shutdown(descriptor_, SHUT_WR); }

void ClientSocket::reset_on_close() const {
  const linger at_once{1, 0};
  setsockopt(descriptor_, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

bool ClientSocket::await_close() const {
  const auto deadline = std::chrono::steady_clock::now() + patience_;
  std::array<char, 16'384> dropped{};
  while (std::chrono::steady_clock::now() < deadline) {
    const ssize_t size = recv(descriptor_, dropped.data(), dropped.size(), 0);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) return true;
  }
  return false;
}

}  // namespace keel::check
