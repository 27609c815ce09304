// For storages and transports that look inside messages. Link keel::compression.
#pragma once

#include <keel/message.hpp>
#include <optional>
#include <string>

namespace keel {

/// The message's body, decompressed if its producer compressed it. Nothing if it is malformed, or
/// grows past 64 MiB.
std::optional<std::string> plain_body(const Message& message);

}  // namespace keel
