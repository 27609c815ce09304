#pragma once

#include <chrono>
#include <optional>

#include "security/tls.hpp"

namespace keel::http {

/// Blocking reads and writes on a non-blocking socket, until a deadline.
///
/// Ownership: it does not own the socket.
class Stream {
 public:
  explicit Stream(int socket) : socket_(socket) {}

  /// Waits for the first byte, and leaves it unread.
  bool starts_with_tls() const;
  /// Call it before any read or write.
  void use_tls(const security::TlsContext& context) { tls_.emplace(context, socket_); }
  /// As TlsStream::peer_name.
  std::string certificate_name() const { return tls_ ? tls_->peer_name() : ""; }

  void allow(std::chrono::seconds time) { deadline_ = std::chrono::steady_clock::now() + time; }

  /// Empty once the connection has ended or the time is up. Valid until the next call.
  std::string_view read();
  bool write(std::string_view bytes);

 private:
  bool await(short event) const;

  const int socket_;
  std::optional<security::TlsStream> tls_;
  std::chrono::steady_clock::time_point deadline_;
  std::string buffer_ = std::string(security::TlsStream::record_bytes, '\0');
};

}  // namespace keel::http
