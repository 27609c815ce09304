// TLS 1.2 and later, on a non-blocking socket.
#pragma once

#include <cstdint>
#include <functional>
#include <keel/result.hpp>
#include <keel/tls.hpp>
#include <memory>
#include <span>
#include <string>
#include <string_view>

struct ssl_ctx_st;
struct ssl_st;

namespace keel::security {

/// The first byte that a TLS client sends. No Remoting frame, HTTP request or packet between
/// replicas starts with it.
inline constexpr char tls_handshake_byte = 0x16;

enum class TlsRole : std::uint8_t {
  /// Serves clients. With authorities it asks for a certificate, which a client need not have.
  client_port,
  /// Serves only those who have a node's certificate.
  replica_port,
  /// Dials a server. With no authorities it trusts the system's.
  client,
  /// Dials another node, and asks for its node certificate. It presents its own, if it has a chain.
  node,
};

using TlsSession = std::unique_ptr<ssl_st, void (*)(ssl_st*)>;

/// Threading: any thread.
class TlsContext {
 public:
  static Result<TlsContext> make(const TlsPem& pem, TlsRole role);

  /// For a role that dials. The server's certificate must be for `host`, a name or an IP address.
  Result<TlsSession> session_to(const std::string& host) const;
  /// For a role that serves.
  TlsSession session() const;

  TlsRole role() const { return role_; }

 private:
  friend class TlsStream;
  explicit TlsContext(TlsRole role);

  TlsRole role_;
  std::shared_ptr<ssl_ctx_st> context_;
};

/// [any thread] Gives the context for one new connection.
using TlsProvider = std::function<Result<TlsContext>()>;

/// It makes a new context whenever `source` has changed. Open connections keep the old one.
TlsProvider provider_of(TlsSource source, TlsRole role);

/// Ownership: it does not own the socket.
/// Threading: one caller at a time, on a thread that does not take SIGPIPE.
class TlsStream {
 public:
  /// `session` was made by a context with this role.
  TlsStream(TlsSession session, TlsRole role, int socket);
  TlsStream(const TlsContext& context, int socket)
      : TlsStream(context.session(), context.role(), socket) {}

  /// Call it before the handshake. A node that dials is then shown the certificate of `for_nodes`,
  /// so the port's own may come from an authority that nodes do not trust.
  void serve_nodes_with(const TlsContext& for_nodes);

  /// Gives false if it would block. The calls below do it too, when they have to.
  Result<bool> handshake();

  /// These three give zero if they would block. Nothing stays buffered here after `read`, so the
  /// socket's readiness can be trusted. That takes room for at least one record.
  Result<std::size_t> read(std::span<char> into);
  static constexpr std::size_t record_bytes = 16'384;
  /// It needs no such room, but the socket's readiness can be trusted only once it has given zero.
  Result<std::size_t> read_some(std::span<char> into);
  /// What it did not take must come first in the next call.
  Result<std::size_t> write(std::string_view bytes);

  /// Whether the last call that would block waits for room to write.
  bool wants_to_write() const;

  /// The common name in the peer's certificate. Empty unless it has one that has been verified.
  std::string peer_name() const;

 private:
  Status check(int outcome) const;

  TlsSession session_;
  TlsRole role_;
  std::shared_ptr<ssl_ctx_st> for_nodes_;
};

/// OpenSSL writes without MSG_NOSIGNAL.
void block_sigpipe_in_this_thread();

}  // namespace keel::security
