#pragma once

#include <grpcpp/security/server_credentials.h>

#include <keel/tls.hpp>
#include <memory>

namespace keel::rpc {

/// A port's TLS, which asks `source` at each handshake. If that gives authorities, clients may
/// present a certificate.
///
/// Ownership: keep the result until the server is destroyed.
std::shared_ptr<grpc::ServerCredentials> renewable_credentials(TlsSource source);

}  // namespace keel::rpc
