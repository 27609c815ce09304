// The server's side of TLS 1.2 and later, on a non-blocking socket.
#pragma once

#include <keel/result.hpp>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "security/certificate.hpp"

struct ssl_ctx_st;
struct ssl_st;

namespace keel::security {

/// The first byte that a TLS client sends. No Remoting frame or HTTP request starts with it.
inline constexpr char tls_handshake_byte = 0x16;

/// Threading: any thread.
class TlsContext {
 public:
  static Result<TlsContext> for_server(const Certificate& certificate);

 private:
  friend class TlsStream;
  TlsContext();

  std::shared_ptr<ssl_ctx_st> context_;
};

/// Ownership: it does not own the socket.
/// Threading: one caller at a time, on a thread that does not take SIGPIPE.
class TlsStream {
 public:
  TlsStream(const TlsContext& context, int socket);

  /// Both do the handshake first, and give zero if they would block. Nothing stays buffered here
  /// after a read, so the socket's readiness can be trusted. That takes room for at least one
  /// record.
  Result<std::size_t> read(std::span<char> into);
  static constexpr std::size_t record_bytes = 16'384;
  /// What it did not take must come first in the next call.
  Result<std::size_t> write(std::string_view bytes);

  /// Whether the last call that would block waits for room to write.
  bool wants_to_write() const;

 private:
  Status check(int outcome) const;

  std::unique_ptr<ssl_st, void (*)(ssl_st*)> session_;
};

/// OpenSSL writes without MSG_NOSIGNAL.
void block_sigpipe_in_this_thread();

/// From a plugin's settings "certificate" and "private_key". Nothing if neither is set.
Result<std::optional<TlsContext>> configured_tls(Host host);

}  // namespace keel::security
