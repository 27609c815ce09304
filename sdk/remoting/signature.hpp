// RocketMQ's ACL signature: the Base64 of an HMAC-SHA1 over the values of the other fields, in the
// order of their names, and then the body.
#pragma once

#include <keel/services/guarding.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "remoting/command.hpp"

namespace keel::remoting {

inline constexpr std::string_view user_field = "AccessKey";
inline constexpr std::string_view signature_field = "Signature";

std::vector<std::string_view> signed_parts(const Command& request);

/// Signs the frame that lies at `start`, and is the last in `out`.
void sign_frame(std::string& out, std::size_t start, const Credentials& credentials);

}  // namespace keel::remoting
