// Turns a plugin's settings and the node's [tls] table into what its ports and connections use.
#pragma once

#include <keel/host.hpp>
#include <keel/result.hpp>
#include <keel/tls.hpp>

#include "security/tls.hpp"

namespace keel::security {

inline constexpr keel_setting private_key_setting{
    "private_key", KEEL_SETTING_TEXT, nullptr, "A PEM file with that certificate's private key."};

/// Reads the files once, and checks that OpenSSL takes them.
Result<TlsPem> read_usable(const TlsFiles& files);

/// Makes a certificate for "localhost", which never changes.
Result<TlsSource> self_signed_source();

/// For a transport's `create`: judges its settings "certificate" and "private_key".
Status check_port_certificate(Host host);

/// What a port for clients presents and trusts: the certificate in the transport's settings, or
/// else the node's. It is null if there is neither.
Result<TlsSource> port_source(Host host, const NodeTls& node);

/// For dialling other nodes' Remoting ports. It is null while they are dialled in plain text.
TlsProvider node_dialler(const NodeTls& node);

}  // namespace keel::security
