#include "http/stream.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>

namespace keel::http {
namespace {

/// As TlsStream answers: zero if it would block.
Result<std::size_t> moved(ssize_t count) {
  if (count > 0) return static_cast<std::size_t>(count);
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return std::size_t{0};
  return Error{Cause::io, "the connection has ended"};
}

}  // namespace

bool Stream::starts_with_tls() const {
  char first = 0;
  return await(POLLIN) && recv(socket_, &first, 1, MSG_PEEK) == 1 &&
         first == security::tls_handshake_byte;
}

bool Stream::await(short event) const {
  const auto left =
      std::chrono::ceil<std::chrono::milliseconds>(deadline_ - std::chrono::steady_clock::now());
  pollfd wanted{socket_, event, 0};
  return left.count() > 0 && poll(&wanted, 1, static_cast<int>(left.count())) != 0;
}

std::string_view Stream::read() {
  while (await(tls_ && tls_->wants_to_write() ? POLLOUT : POLLIN)) {
    const Result<std::size_t> size =
        tls_ ? tls_->read(buffer_) : moved(recv(socket_, buffer_.data(), buffer_.size(), 0));
    if (!size) break;
    if (*size > 0) return {buffer_.data(), *size};
  }
  return {};
}

bool Stream::write(std::string_view bytes) {
  while (!bytes.empty() && await(POLLOUT)) {
    const Result<std::size_t> size =
        tls_ ? tls_->write(bytes) : moved(send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (!size) return false;
    bytes.remove_prefix(*size);
  }
  return bytes.empty();
}

}  // namespace keel::http
