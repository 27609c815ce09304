#include "client/validation.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <keel/names.hpp>
#include <random>

#include "common/address.hpp"
#include "security/certificate.hpp"

namespace keel::client {
namespace {

bool is_address(std::string_view text) {
  const AddressParts parts = split_at_port(text);
  return is_host(parts.host) && parts.port_number();
}

std::string make_client_id() {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  return fmt::format("{}@{}#{:08x}", host.data(), getpid(), std::random_device{}());
}

Result<security::TlsContext> load_tls(const Connection& connection) {
  const Result<TlsPem> pem =
      security::read_tls_files({connection.tls_certificate, connection.tls_private_key,
                                connection.tls_authorities.value_or("")});
  return pem ? security::TlsContext::make(*pem, security::TlsRole::client) : pem.error();
}

Status check_tls(const Connection& connection) {
  if (connection.tls_authorities) {
    const Result<security::TlsContext> loaded = load_tls(connection);
    return loaded ? Status{} : loaded.error();
  }
  if (connection.tls_certificate.empty() && connection.tls_private_key.empty()) return {};
  return Error{Cause::invalid_argument,
               "a client's certificate needs TLS. Also name the authorities to trust, with --tls "
               "or tls_authorities."};
}

}  // namespace

security::TlsProvider tls_of(const Connection& connection) {
  if (!connection.tls_authorities) return nullptr;
  return [loaded = load_tls(connection)] { return loaded; };
}

std::vector<std::string> split_addresses(const std::string& list) {
  std::vector<std::string> addresses =
      absl::StrSplit(list, absl::ByAnyChar(";,"), absl::SkipWhitespace{});
  for (std::string& address : addresses) absl::StripAsciiWhitespace(&address);
  return addresses;
}

Result<Connection> complete(Connection connection) {
  if (const char* named = std::getenv("NAMESRV_ADDR"); connection.nameservers.empty()) {
    connection.nameservers = named != nullptr && *named != 0 ? named : "127.0.0.1:9876";
  }
  const std::vector<std::string> addresses = split_addresses(connection.nameservers);
  if (addresses.empty() || !std::ranges::all_of(addresses, is_address)) {
    return Error{Cause::invalid_argument,
                 fmt::format("\"{}\" is not a list of name servers. Write HOST:PORT, as in "
                             "127.0.0.1:9876, with ; between several.",
                             connection.nameservers)};
  }
  const Status timely = check_range("timeout, in ms,", connection.timeout.count(), 1, 3'600'000);
  if (!timely) return timely.error();
  for (const auto& [own, variable] :
       {std::pair{&connection.user, "KEEL_USER"}, {&connection.secret, "KEEL_SECRET"}}) {
    if (const char* inherited = std::getenv(variable); own->empty() && inherited != nullptr)
      *own = inherited;
  }
  if (connection.user.empty() != connection.secret.empty()) {
    return Error{Cause::invalid_argument,
                 "a user needs its secret. Set both KEEL_USER and KEEL_SECRET, or neither."};
  }
  if (const Status usable = check_tls(connection); !usable) return usable.error();
  if (connection.client_id.empty()) connection.client_id = make_client_id();
  if (!connection.on_error) {
    connection.on_error = [](const Error& error) {
      fmt::print(stderr, "keel: {}\n", absl::Utf8SafeCHexEscape(error.message));
    };
  }
  return connection;
}

Status check_name(std::string_view what, std::string_view name) {
  const std::size_t max_bytes = what == "topic" ? max_topic_bytes : max_group_bytes;
  if (is_valid_name(name, max_bytes)) return {};
  return Error{Cause::invalid_argument,
               fmt::format("{} name \"{:.200}\" is not valid. Use 1 to {} ASCII letters, digits "
                           "and % _ - |",
                           what, name, max_bytes)};
}

Status check_range(std::string_view option, std::int64_t value, std::int64_t least,
                   std::int64_t most) {
  if (value >= least && value <= most) return {};
  return Error{Cause::invalid_argument,
               fmt::format("{} cannot be {}. Use {} to {}.", option, value, least, most)};
}

Status all_of(std::initializer_list<Status> checks) {
  const auto* failed = std::ranges::find(checks, false, &Status::ok);
  return failed == checks.end() ? Status{} : *failed;
}

}  // namespace keel::client
