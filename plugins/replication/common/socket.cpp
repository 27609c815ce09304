#include "common/socket.hpp"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "common/address.hpp"
#include "common/resolve.hpp"

namespace keel::replication {
namespace {

constexpr int socket_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;

Error last_error() { return {Cause::io, std::system_category().message(errno)}; }

void switch_on(const Descriptor& socket, int level, int option) {
  const int on = 1;
  setsockopt(socket.number(), level, option, &on, sizeof on);
}

/// Opens a socket, and lets `use` bind or connect it. That returns false, with errno, if it fails.
Result<Descriptor> open_for(const Address& address, const auto& use) {
  const auto resolved = resolve_host(address.host, address.port);
  if (!resolved) return Error{Cause::io, resolved.error().message};
  const SocketAddress& chosen = resolved->front();
  Descriptor socket{::socket(chosen.family(), SOCK_STREAM | socket_flags, 0)};
  if (socket.number() < 0) return last_error();
  switch_on(socket, IPPROTO_TCP, TCP_NODELAY);  // Accepted sockets inherit it.
  if (!use(socket, chosen)) return last_error();
  return socket;
}

Result<std::size_t> bytes_moved(ssize_t count) {
  if (count >= 0) return static_cast<std::size_t>(count);
  if (errno == EAGAIN || errno == EINTR) return 0;
  return last_error();
}

Result<std::size_t> bytes_read(ssize_t count) {
  if (count == 0) return Error{Cause::io, "the connection was closed"};
  return bytes_moved(count);
}

}  // namespace

Result<Address> Address::parse(std::string_view text) {
  const AddressParts parts = split_at_port(text);
  const std::string_view host = parts.host;
  const std::uint16_t port = parts.port_number().value_or(0);
  if (!is_host(host) || port == 0) {
    return Error{Cause::invalid_argument,
                 fmt::format("\"{:.200}\" is not an address. Write host:port, as in "
                             "\"10.0.0.5:2379\".",
                             text)};
  }
  return Address{std::string{host}, port};
}

Address Address::of_setting(Host host, const char* setting) {
  return {std::string{host.text(setting)}, static_cast<std::uint16_t>(host.number(setting))};
}

std::string Address::text() const { return join_address(host, port); }

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  return *this;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

// If there is no descriptor left for it, waits simply last until their deadlines.
Interrupter::Interrupter() : event_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {}

void Interrupter::interrupt() const { eventfd_write(event_.number(), 1); }

Result<Socket> Socket::listen(const Address& address) {
  Result<Descriptor> opened = open_for(address, [](const Descriptor& socket, const auto& at) {
    switch_on(socket, SOL_SOCKET, SO_REUSEADDR);
    return bind(socket.number(), at.get(), at.size) == 0 &&
           ::listen(socket.number(), SOMAXCONN) == 0;
  });
  if (!opened) return opened.error();
  return Socket{std::move(*opened)};
}

Result<Socket> Socket::dial(const Address& address) {
  Result<Descriptor> opened = open_for(address, [](const Descriptor& socket, const auto& to) {
    return connect(socket.number(), to.get(), to.size) == 0 || errno == EINPROGRESS;
  });
  if (!opened) return opened.error();
  return Socket{std::move(*opened)};
}

Result<Socket> Socket::accept() const {
  Descriptor accepted{accept4(descriptor_.number(), nullptr, nullptr, socket_flags)};
  if (accepted.number() < 0) return last_error();
  return Socket{std::move(accepted)};
}

Address Socket::local_address() const {
  sockaddr_storage storage{};
  auto* const address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  getsockname(descriptor_.number(), address, &size);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  return {host.data(), static_cast<std::uint16_t>(std::stoi(port.data()))};
}

Result<std::optional<char>> Socket::peek() const {
  char next = 0;
  const Result<std::size_t> size = bytes_read(recv(descriptor_.number(), &next, 1, MSG_PEEK));
  if (!size) return size.error();
  return *size == 0 ? std::nullopt : std::optional{next};
}

void Socket::start_tls(security::TlsSession session, security::TlsRole role) {
  security::block_sigpipe_in_this_thread();
  tls_.emplace(std::move(session), role, descriptor_.number());
}

Result<std::optional<Socket::Readiness>> Socket::handshake() {
  const Result<bool> is_done = tls_.value().handshake();
  if (!is_done) return is_done.error();
  if (*is_done) return std::optional<Readiness>{};
  return std::optional{tls_->wants_to_write() ? Readiness::writable : Readiness::readable};
}

void Socket::shut_down() {
  tls_.reset();
  shutdown(descriptor_.number(), SHUT_WR);
}

Result<std::size_t> Socket::read(std::span<char> into) {
  if (tls_) return tls_->read_some(into);
  return bytes_read(recv(descriptor_.number(), into.data(), into.size(), 0));
}

Result<std::size_t> Socket::write(std::string_view first, std::string_view second) {
  if (tls_ && first.empty()) return tls_->write(second);
  if (tls_) {
    // A header shares its record with the start of the body, so a small packet is one write.
    const std::size_t room = security::TlsStream::record_bytes - first.size();
    return tls_->write(std::string{first}.append(second.substr(0, room)));
  }
  const auto part = [](std::string_view bytes) {
    return iovec{const_cast<char*>(bytes.data()), bytes.size()};
  };
  std::array parts{part(first), part(second)};
  msghdr message{};
  message.msg_iov = parts.data();
  message.msg_iovlen = parts.size();
  return bytes_moved(sendmsg(descriptor_.number(), &message, MSG_NOSIGNAL));
}

void Socket::wait(Readiness readiness, TimePoint deadline, const Interrupter& interrupter) const {
  const short events = readiness == Readiness::readable ? POLLIN : POLLOUT;
  std::array watched{pollfd{descriptor_.number(), events, 0},
                     pollfd{interrupter.event_.number(), POLLIN, 0}};
  const Duration left = std::max(std::chrono::ceil<Duration>(deadline - Clock::now()), Duration{});
  poll(watched.data(), watched.size(), static_cast<int>(left.count()));
  if (eventfd_t ignored = 0; watched[1].revents != 0) eventfd_read(watched[1].fd, &ignored);
}

}  // namespace keel::replication
