#include "security/tls.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <csignal>

namespace keel::security {
namespace {

std::string last_reason() {
  const char* const reason = ERR_reason_error_string(ERR_peek_last_error());
  return reason == nullptr ? "the peer closed the connection" : reason;
}

std::unique_ptr<BIO, decltype(&BIO_free)> reader_of(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

}  // namespace

TlsContext::TlsContext() : context_(SSL_CTX_new(TLS_server_method()), SSL_CTX_free) {
  if (!context_) throw std::bad_alloc{};
  SSL_CTX_set_min_proto_version(context_.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context_.get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context_.get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS |
                                       SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
}

Result<TlsContext> TlsContext::for_server(const Certificate& certificate) {
  TlsContext made;
  SSL_CTX* const context = made.context_.get();
  const auto chain = reader_of(certificate.chain);
  const auto next = [&] { return PEM_read_bio_X509(chain.get(), nullptr, nullptr, nullptr); };
  const std::unique_ptr<X509, decltype(&X509_free)> leaf{next(), X509_free};
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key{
      PEM_read_bio_PrivateKey(reader_of(certificate.key).get(), nullptr, nullptr, nullptr),
      EVP_PKEY_free};
  if (SSL_CTX_use_cert_and_key(context, leaf.get(), key.get(), nullptr, 1) != 1) {
    return Error{Cause::invalid_argument,
                 fmt::format("cannot use the certificate: {}. Make a new one.", last_reason())};
  }
  while (X509* const issuer = next()) SSL_CTX_add0_chain_cert(context, issuer);
  return made;
}

TlsStream::TlsStream(const TlsContext& context, int socket)
    : session_(SSL_new(context.context_.get()), SSL_free) {
  if (!session_ || SSL_set_fd(session_.get(), socket) != 1) throw std::bad_alloc{};
  SSL_set_accept_state(session_.get());
}

Status TlsStream::check(int outcome) const {
  const int why = SSL_get_error(session_.get(), outcome);
  if (why == SSL_ERROR_NONE || why == SSL_ERROR_WANT_READ || why == SSL_ERROR_WANT_WRITE) return {};
  return Error{Cause::io, "TLS: " + last_reason()};
}

Result<std::size_t> TlsStream::read(std::span<char> into) {
  std::size_t filled = 0;
  ERR_clear_error();
  for (std::size_t size = 0; into.size() - filled >= record_bytes; filled += size) {
    if (SSL_read_ex(session_.get(), &into[filled], record_bytes, &size) == 1) continue;
    // What came before the end is still served. The next read meets the failure again.
    if (const Status sound = check(0); !sound && filled == 0) return sound.error();
    break;
  }
  return filled;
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

void block_sigpipe_in_this_thread() {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
}

Result<std::optional<TlsContext>> configured_tls(Host host) {
  const auto certificate = configured_certificate(host);
  if (!certificate) return certificate.error();
  if (!*certificate) return std::optional<TlsContext>{};
  auto context = TlsContext::for_server(**certificate);
  if (!context) return context.error();
  return std::optional{std::move(*context)};
}

}  // namespace keel::security
