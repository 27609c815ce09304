#include "security/tls.hpp"

#include <fmt/core.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <csignal>
#include <mutex>
#include <optional>
#include <system_error>

#include "security/pem.hpp"
#include "security/tls_failure.hpp"

namespace keel::security {
namespace {

/// The one entry of a dialling node's ALPN list, after its length.
constexpr std::string_view node_protocol = "\x09keel-node";

bool dials(TlsRole role) { return role == TlsRole::client || role == TlsRole::node; }

/// The session's application data is the context for nodes, if there is one.
int choose_certificate(SSL* session, int* /*alert*/, void* /*unused*/) {
  auto* const for_nodes = static_cast<SSL_CTX*>(SSL_get_app_data(session));
  const unsigned char* list = nullptr;
  std::size_t size = 0;
  if (for_nodes != nullptr &&
      SSL_client_hello_get0_ext(session, TLSEXT_TYPE_application_layer_protocol_negotiation, &list,
                                &size) == 1 &&
      std::string_view{reinterpret_cast<const char*>(list), size}.ends_with(node_protocol)) {
    SSL_set_SSL_CTX(session, for_nodes);
    SSL_set_verify(session, SSL_VERIFY_NONE, nullptr);
  }
  return SSL_CLIENT_HELLO_SUCCESS;
}

Status use_chain(SSL_CTX* context, const TlsPem& pem) {
  const std::vector<X509Ptr> chain = certificates_in(pem.chain);
  bool is_usable =
      SSL_CTX_use_cert_and_key(context, chain.at(0).get(), key_in(pem.key).get(), nullptr, 1) == 1;
  for (const X509Ptr& issuer : std::span{chain}.subspan(1))
    is_usable = is_usable && SSL_CTX_add1_chain_cert(context, issuer.get()) == 1;
  if (is_usable) return {};
  const char* const reason = ERR_reason_error_string(ERR_peek_last_error());
  return Error{Cause::invalid_argument,
               fmt::format("cannot use the certificate: {}. Make a new one.",
                           reason == nullptr ? "OpenSSL refuses it" : reason)};
}

void verify_peers(SSL_CTX* context, const std::string& authorities, TlsRole role) {
  if (authorities.empty() && role == TlsRole::client_port) return;
  authorities.empty() ? void(SSL_CTX_set_default_verify_paths(context))
                      : add_authorities(SSL_CTX_get_cert_store(context), authorities);
  int mode = SSL_VERIFY_PEER;
  if (role == TlsRole::replica_port) {
    mode |= SSL_VERIFY_FAIL_IF_NO_PEER_CERT;
    // The same authority may sign users' certificates, but those are not for servers.
    SSL_CTX_set_purpose(context, X509_PURPOSE_SSL_SERVER);
  } else if (role == TlsRole::client_port) {
    // Browsers and Java use these names to choose among their certificates.
    for (const X509Ptr& authority : certificates_in(authorities))
      SSL_CTX_add_client_CA(context, authority.get());
  }
  SSL_CTX_set_verify(context, mode, nullptr);
}

}  // namespace

TlsContext::TlsContext(TlsRole role)
    : role_(role),
      context_(SSL_CTX_new(dials(role) ? TLS_client_method() : TLS_server_method()), SSL_CTX_free) {
  if (!context_) throw std::bad_alloc{};
  SSL_CTX_set_min_proto_version(context_.get(), TLS1_2_VERSION);
  // No session is resumed, so each connection's certificate is checked when it is made.
  SSL_CTX_set_options(context_.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(context_.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context_.get(), 0);
  SSL_CTX_set_mode(context_.get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS |
                                       SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                       SSL_MODE_NO_AUTO_CHAIN);
}

Result<TlsContext> TlsContext::make(const TlsPem& pem, TlsRole role) {
  TlsContext made{role};
  SSL_CTX* const context = made.context_.get();
  if (const Status used = pem.chain.empty() ? Status{} : use_chain(context, pem); !used)
    return used.error();
  verify_peers(context, pem.authorities, role);
  if (role == TlsRole::client_port)
    SSL_CTX_set_client_hello_cb(context, choose_certificate, nullptr);
  if (role == TlsRole::node) {
    SSL_CTX_set_alpn_protos(context, reinterpret_cast<const unsigned char*>(node_protocol.data()),
                            static_cast<unsigned>(node_protocol.size()));
  }
  return made;
}

TlsSession TlsContext::session() const {
  TlsSession made{SSL_new(context_.get()), SSL_free};
  if (!made) throw std::bad_alloc{};
  dials(role_) ? SSL_set_connect_state(made.get()) : SSL_set_accept_state(made.get());
  return made;
}

Result<TlsSession> TlsContext::session_to(const std::string& host) const {
  TlsSession made = session();
  // With an empty name, OpenSSL would check none.
  if (host.empty() || SSL_set1_host(made.get(), host.c_str()) != 1) {
    return Error{Cause::invalid_argument,
                 fmt::format("cannot check a certificate for \"{:.200}\"", host)};
  }
  return made;
}

TlsProvider provider_of(TlsSource source, TlsRole role) {
  struct Latest {
    std::mutex mutex;
    std::shared_ptr<const TlsPem> pem;
    Result<TlsContext> context = Error{};
  };
  return [source = std::move(source), role, latest = std::make_shared<Latest>()] {
    const std::scoped_lock lock{latest->mutex};
    if (std::shared_ptr<const TlsPem> pem = source(); pem != latest->pem) {
      latest->context = TlsContext::make(*pem, role);
      latest->pem = std::move(pem);
    }
    return latest->context;
  };
}

TlsStream::TlsStream(TlsSession session, TlsRole role, int socket)
    : session_(std::move(session)), role_(role) {
  if (SSL_set_fd(session_.get(), socket) != 1) throw std::bad_alloc{};
}

void TlsStream::serve_nodes_with(const TlsContext& for_nodes) {
  for_nodes_ = for_nodes.context_;
  SSL_set_app_data(session_.get(), for_nodes_.get());
}

Status TlsStream::check(int outcome) const {
  const int system_error = errno;
  const int why = SSL_get_error(session_.get(), outcome);
  if (why == SSL_ERROR_NONE || why == SSL_ERROR_WANT_READ || why == SSL_ERROR_WANT_WRITE) return {};
  if (std::optional<std::string> refusal =
          explain_tls_refusal(session_.get(), role_, ERR_peek_last_error())) {
    return Error{Cause::forbidden, std::move(*refusal)};
  }
  return Error{Cause::io, why == SSL_ERROR_SYSCALL && system_error != 0
                              ? std::system_category().message(system_error)
                              : "the connection was closed"};
}

Result<bool> TlsStream::handshake() {
  ERR_clear_error();
  const int outcome = SSL_do_handshake(session_.get());
  if (const Status sound = check(outcome); !sound) return sound.error();
  return outcome == 1;
}

Result<std::size_t> TlsStream::read(std::span<char> into) {
  std::size_t filled = 0;
  while (into.size() - filled >= record_bytes) {
    Result<std::size_t> size = read_some(into.subspan(filled, record_bytes));
    // What came before the end is still served. The next read meets the failure again.
    if (!size && filled == 0) return size;
    if (!size || *size == 0) break;
    filled += *size;
  }
  return filled;
}

Result<std::size_t> TlsStream::read_some(std::span<char> into) {
  ERR_clear_error();
  std::size_t size = 0;
  const int outcome = SSL_read_ex(session_.get(), into.data(), into.size(), &size);
  if (const Status sound = check(outcome); !sound) return sound.error();
  return size;
}

Result<std::size_t> TlsStream::write(std::string_view bytes) {
  std::size_t taken = 0;
  ERR_clear_error();
  for (std::size_t size = 0; taken < bytes.size(); taken += size) {
    if (SSL_write_ex(session_.get(), &bytes[taken], bytes.size() - taken, &size) == 1) continue;
    if (const Status sound = check(0); !sound) return sound.error();
    break;
  }
  return taken;
}

bool TlsStream::wants_to_write() const { return SSL_want_write(session_.get()); }

std::string TlsStream::peer_name() const {
  const X509* const certificate = SSL_get0_peer_certificate(session_.get());
  if (certificate == nullptr || SSL_is_init_finished(session_.get()) != 1 ||
      SSL_get_verify_result(session_.get()) != X509_V_OK) {
    return {};
  }
  const X509_NAME* const subject = X509_get_subject_name(certificate);
  const int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  if (index < 0) return {};
  return written_by([&](BIO* out) {
    ASN1_STRING_print_ex(out, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index)),
                         ASN1_STRFLGS_UTF8_CONVERT);
  });
}

void block_sigpipe_in_this_thread() {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
}

}  // namespace keel::security
