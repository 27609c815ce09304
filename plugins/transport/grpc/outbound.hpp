#pragma once

#include <string>

#include <keel/owned_message.hpp>
#include "rpc_status.hpp"

namespace keel::rpc {

/// Converts a message for delivery: decompressed and with an MD5 digest, as every client can read.
void convert_outbound(OwnedMessage kept, const std::string& store_host, v2::Message& out);

}  // namespace keel::rpc
