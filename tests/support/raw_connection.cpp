#include "support/raw_connection.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <system_error>

#include "common/address.hpp"
#include "common/resolve.hpp"

namespace keel::test {
namespace {

constexpr std::size_t max_read_step = std::size_t{128} << 10;

std::string describe(int error) { return std::system_category().message(error); }

Result<std::vector<SocketAddress>> resolve(std::string_view address) {
  const AddressParts parts = split_at_port(address);
  const std::optional<std::uint16_t> port = parts.port_number();
  if (!port) {
    return Error{
        Cause::invalid_argument,
        fmt::format(R"("{}" is not an address; write HOST:PORT, such as 127.0.0.1:9876)", address)};
  }
  return resolve_host(std::string{parts.host}, *port);
}

/// The events that occurred, or 0 after the timeout.
int await_events(int descriptor, int events, std::chrono::milliseconds timeout) {
  pollfd watched{.fd = descriptor, .events = static_cast<short>(events)};
  while (poll(&watched, 1, static_cast<int>(timeout.count())) < 0 && errno == EINTR) {
  }
  return watched.revents;
}

/// Zero, or an errno.
int connect_within(int descriptor, const SocketAddress& peer, std::chrono::milliseconds timeout) {
  if (connect(descriptor, peer.get(), peer.size) == 0) return 0;
  if (errno != EINPROGRESS) return errno;
  if (await_events(descriptor, POLLOUT, timeout) == 0) return ETIMEDOUT;
  int error = 0;
  socklen_t size = sizeof error;
  return getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
}

}  // namespace

Result<std::unique_ptr<RawConnection>> RawConnection::open(std::string_view address,
                                                           std::chrono::milliseconds timeout) {
  const auto peers = resolve(address);
  if (!peers) return peers.error();
  int error = 0;
  for (const SocketAddress& peer : *peers) {
    const int descriptor = socket(peer.family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0) {
      error = errno;
      continue;
    }
    std::unique_ptr<RawConnection> connection{new RawConnection{descriptor, address, timeout}};
    error = connect_within(descriptor, peer, timeout);
    if (error == 0) return connection;
  }
  return Error{Cause::unavailable,
               fmt::format("cannot connect to {}: {}", address, describe(error))};
}

RawConnection::RawConnection(int descriptor, std::string_view address,
                             std::chrono::milliseconds timeout)
    : descriptor_(descriptor), address_(address), timeout_(timeout) {
  const int on = 1;
  setsockopt(descriptor_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

RawConnection::~RawConnection() { close(descriptor_); }

Status RawConnection::flush() {
  if (!has_output()) return {};
  const ssize_t size =
      send(descriptor_, &output_[written_], output_.size() - written_, MSG_NOSIGNAL);
  if (size < 0) return errno == EAGAIN ? Status{} : lost(describe(errno));
  written_ += size;
  // Moving the rest only when it is the smaller part keeps the total work linear.
  if (written_ >= output_.size() / 2) {
    output_.erase(0, written_);
    written_ = 0;
  }
  return {};
}

Status RawConnection::receive() {
  if (decoded_ > 0) {
    std::copy(input_.data() + decoded_, input_.data() + received_, input_.data());
    received_ -= decoded_;
    decoded_ = 0;
  }
  // It starts small, since a test may open ten thousand connections.
  const std::size_t room = std::clamp(received_, std::size_t{4} << 10, max_read_step);
  if (input_.size() - received_ < room) input_.resize(received_ + 2 * room);

  const ssize_t size = recv(descriptor_, &input_[received_], input_.size() - received_, 0);
  if (size < 0) return errno == EAGAIN ? Status{} : lost(describe(errno));
  if (size == 0) return lost("the peer closed it");
  received_ += size;
  return {};
}

Status RawConnection::wait() {
  const int events = await_events(descriptor_, has_output() ? POLLIN | POLLOUT : POLLIN, timeout_);
  if (events == 0) {
    return Error{Cause::unavailable,
                 fmt::format("{} did not answer within {} ms", address_, timeout_.count())};
  }
  return events == POLLOUT ? flush() : receive();
}

Result<const remoting::Command*> RawConnection::next() {
  const std::span<char> rest{input_.data() + decoded_, received_ - decoded_};
  const auto unreadable = [this](const Error& error) {
    return Error{error.cause, fmt::format("{} sent a bad frame: {}", address_, error.message)};
  };
  const auto size = remoting::frame_size({rest.data(), rest.size()});
  if (!size) return unreadable(size.error());
  if (*size > rest.size()) return nullptr;
  decoded_ += *size;
  if (const Status status = decode_frame(rest.first(*size), command_); !status) {
    return unreadable(status.error());
  }
  return &command_;
}

Error RawConnection::lost(std::string_view why) const {
  return {Cause::io, fmt::format("lost the connection to {}: {}", address_, why)};
}

}  // namespace keel::test
