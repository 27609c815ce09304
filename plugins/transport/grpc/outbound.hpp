#pragma once

#include <string>

#include <keel/owned_message.hpp>
#include "rpc_status.hpp"

namespace keel::rpc {

/// Decompressed and with an MD5 digest, the one form that every client reads.
void convert_outbound(OwnedMessage kept, const std::string& store_host, v2::Message& out);

}  // namespace keel::rpc
