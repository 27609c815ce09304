#pragma once

#include <span>
#include <string>
#include <string_view>

namespace keel::security {

/// Raw bytes, of the parts joined. RocketMQ's protocols need SHA-1.
std::string hmac_sha1(std::string_view secret, std::span<const std::string_view> parts);
std::string hmac_sha256(std::string_view secret, std::span<const std::string_view> parts);

/// Takes a time that does not depend on where they differ.
bool same_secret(std::string_view one, std::string_view other);

std::string random_bytes(std::size_t count);

}  // namespace keel::security
