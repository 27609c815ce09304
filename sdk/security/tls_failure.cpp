#include "security/tls_failure.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

namespace keel::security {
namespace {

bool is_between_nodes(TlsRole role) {
  return role == TlsRole::node || role == TlsRole::replica_port;
}

std::string advice_on_peer_certificate(long verdict, TlsRole role) {
  switch (verdict) {
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return "Add the host that is dialled to the subjectAltName of its certificate";
    case X509_V_ERR_CERT_HAS_EXPIRED:
    case X509_V_ERR_CERT_NOT_YET_VALID:
      return "Renew its certificate, or check both clocks";
    case X509_V_ERR_INVALID_PURPOSE:
      return role == TlsRole::client_port ? "Give it a certificate for clientAuth"
                                          : "Give it a certificate for serverAuth";
    default:
      break;
  }
  if (role == TlsRole::client_port) return "Add its authority to client_ca under [tls]";
  if (role == TlsRole::client) return "Trust the authority that signed its certificate";
  // A Remoting port makes such a certificate for itself when it has no other.
  if (verdict == X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT) return std::string{node_lacks_tls_advice};
  return "Add the authority that signed its certificate to ca under [tls] on this node";
}

std::string_view advice_on_failure(int reason, TlsRole role) {
  switch (reason) {
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
      if (role == TlsRole::client)
        return "It refuses this client's certificate. Add its authority to client_ca under [tls]";
      return "It refuses this node's certificate. Add its authority to ca under [tls] there";
    case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED:
      return "It refuses the certificate of this side. Renew that";
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
    case SSL_R_SSLV3_ALERT_UNSUPPORTED_CERTIFICATE:
      return "It refuses the certificate of this side. Check its subjectAltName and "
             "extendedKeyUsage";
    case SSL_R_WRONG_VERSION_NUMBER:
    case SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE:
      if (is_between_nodes(role)) return node_lacks_tls_advice;
      [[fallthrough]];
    default:
      return "Check that both sides speak TLS 1.2 or later on that port";
  }
}

}  // namespace

std::optional<std::string> explain_tls_refusal(const SSL* session, TlsRole role,
                                               unsigned long error) {
  if (const long verdict = SSL_get_verify_result(session); verdict != X509_V_OK) {
    return fmt::format("TLS: {}. {}", X509_verify_cert_error_string(verdict),
                       advice_on_peer_certificate(verdict, role));
  }
  const char* const text = ERR_reason_error_string(error);
  const int reason = ERR_GET_REASON(error);
  if (text == nullptr || ERR_GET_LIB(error) != ERR_LIB_SSL ||
      reason == SSL_R_UNEXPECTED_EOF_WHILE_READING) {
    return std::nullopt;
  }
  return fmt::format("TLS: {}. {}", text, advice_on_failure(reason, role));
}

}  // namespace keel::security
