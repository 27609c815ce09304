// Reads a TOML file of [users.NAME] tables. No error quotes the file, since any of it may be a
// secret.
#pragma once

#include <keel/authenticator.hpp>
#include <keel/result.hpp>
#include <map>
#include <string>
#include <string_view>

namespace keel::authenticator {

using UsersByName = std::map<std::string, UserRecord, std::less<>>;

Result<std::string> read_users_file(const std::string& path);

/// `path` names the text in errors.
Result<UsersByName> parse_users(std::string_view toml, std::string_view path);

}  // namespace keel::authenticator
