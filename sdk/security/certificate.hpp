// Reading, checking and making certificates.
#pragma once

#include <keel/result.hpp>
#include <keel/services/inventory.hpp>
#include <keel/tls.hpp>
#include <keel/types.hpp>
#include <string>
#include <vector>

namespace keel::security {

using Certificate = TlsPem;

/// Reads the files that are set, of up to 1 MiB each, and checks that the key is the certificate's.
Result<TlsPem> read_tls_files(const TlsFiles& files);

/// Fails unless a node that trusts these authorities would take this chain as another node's.
/// It does not look at dates.
Status check_node_certificate(const TlsFiles& files, const TlsPem& pem);

/// Whether the first certificate of the chain is for this host name or IP address.
bool names_host(const TlsPem& pem, const std::string& host);

/// Whether a server would take the first certificate of the chain from a client.
bool is_for_clients(const TlsPem& pem);

/// For each of the chain and the authorities, the certificate that expires first.
std::vector<CertificateExpiry> expiries_of(const TlsFiles& files, const TlsPem& pem);

/// Fails if the first certificate of the chain is not valid until later.
Status check_valid_yet(const TlsFiles& files, const TlsPem& pem, TimeMs now);

/// `keel config check` and `keel doctor` warn this long before a certificate expires.
inline constexpr TimeMs expiry_warning_ms = 14 * TimeMs{86'400'000};

/// As in `the certificate "CN=mq1" in node.pem expires on 2027-03-01 at 12:00 UTC`.
std::string describe_expiry(const CertificateExpiry& certificate, TimeMs now);

/// For "localhost".
Result<Certificate> self_signed_certificate();

}  // namespace keel::security
