// Says why TLS has failed, and what to change.
#pragma once

#include <optional>
#include <string>

#include "security/tls.hpp"

namespace keel::security {

/// `error` is OpenSSL's last error code. Gives nothing if the connection has merely ended.
std::optional<std::string> explain_tls_refusal(const ssl_st* session, TlsRole role,
                                               unsigned long error);

/// What to do about a node that has no [tls] table.
inline constexpr std::string_view node_lacks_tls_advice =
    "Give every node a [tls] table, and keep between_nodes = \"accept\" until all have one";

/// Why a node in the mode `require` refuses another.
inline constexpr std::string_view plain_text_refusal =
    "this node refuses plain text from other nodes. Give the dialling node a [tls] table with "
    "between_nodes = \"use\" or \"require\", or set between_nodes = \"use\" on this one";

}  // namespace keel::security
