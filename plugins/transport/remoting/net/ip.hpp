#pragma once

#include <sys/socket.h>

#include <keel/message.hpp>
#include <keel/result.hpp>
#include <optional>
#include <string>

namespace keel::remoting {

/// An IPv4 address mapped into IPv6 comes back as IPv4, which every client can read.
IpEndpoint to_endpoint(const sockaddr& address);

/// "127.0.0.1:10911" or "[::1]:10911".
std::string to_string(const IpEndpoint& endpoint);

/// Prefers IPv4.
Result<IpEndpoint> resolve(const std::string& host, std::uint16_t port);

/// The first IPv4 address of an interface that is up and is not the loopback.
std::optional<IpEndpoint> first_outside_address();

}  // namespace keel::remoting
