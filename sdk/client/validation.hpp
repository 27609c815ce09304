// Checks what an application gives a client.
#pragma once

#include <initializer_list>
#include <keel/client/options.hpp>
#include <keel/result.hpp>
#include <string>
#include <vector>

#include "security/tls.hpp"

namespace keel::client {

/// Reads the connection's files once. Null if it uses plain text.
security::TlsProvider tls_of(const Connection& connection);

/// They are separated by ; or a comma.
std::vector<std::string> split_addresses(const std::string& list);

/// Checks the settings, and fills in those that were left empty.
Result<Connection> complete(Connection connection);

/// `what` is "topic" or "group".
Status check_name(std::string_view what, std::string_view name);

/// Fails, naming the option, unless `value` is from `least` to `most`.
Status check_range(std::string_view option, std::int64_t value, std::int64_t least,
                   std::int64_t most);

/// The first of them that failed, if any did.
Status all_of(std::initializer_list<Status> checks);

}  // namespace keel::client
