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
  /// With a context, it speaks only TLS.
  Stream(int socket, const security::TlsContext* tls);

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
