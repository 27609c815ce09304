#include "file/users_file.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "common/networks.hpp"
#include "common/text.hpp"
#include "common/user_rules.hpp"

namespace keel::authenticator {
namespace {

// The limits of the main configuration. The one on lines bounds the parser's stack.
constexpr std::size_t max_file_bytes = std::size_t{4} << 20;
constexpr std::size_t max_line_bytes = std::size_t{16} << 10;

using List = std::vector<std::string> UserRecord::*;

constexpr auto lists = std::to_array<std::pair<std::string_view, List>>({
    {"publish", &UserRecord::publish},
    {"subscribe", &UserRecord::subscribe},
    {"groups", &UserRecord::groups},
    {"manage_topics", &UserRecord::manage_topics},
    {"manage_groups", &UserRecord::manage_groups},
    {"addresses", &UserRecord::addresses},
});

Error mistake_at(std::string_view path, std::size_t line, std::string_view what) {
  return {Cause::invalid_argument, fmt::format("{}:{}: {}", path, line, what)};
}

Error mistake_in(const toml::node& node, std::string_view what) {
  const toml::source_region& place = node.source();
  return mistake_at(place.path ? *place.path : "", place.begin.line, what);
}

Status read_list(std::string_view key, const toml::node& value, std::vector<std::string>& out) {
  const toml::array* const list = value.as_array();
  const auto expected = [&] { return fmt::format(R"({} must be a list, as in ["a", "b"].)", key); };
  if (list == nullptr) return mistake_in(value, expected());
  for (const toml::node& entry : *list) {
    const std::optional<std::string> text = entry.value_exact<std::string>();
    if (!text) return mistake_in(entry, expected());
    if (key == "addresses" && !Network::parse(*text)) {
      return mistake_in(entry, "this is no address. Write it as in 10.0.0.0/8 or ::1.");
    }
    out.push_back(*text);
  }
  return {};
}

Status read_flag(std::string_view key, const toml::node& value, UserRecord& user) {
  const std::optional<bool> flag = value.value_exact<bool>();
  if (!flag)
    return mistake_in(value, fmt::format("{} must be true or false, with no quotes.", key));
  if (key == "read_secrets" && *flag) {
    return mistake_in(value,
                      "only a user of the main configuration can have read_secrets. Move the user "
                      "there, or remove this line.");
  }
  if (key == "observe") user.observe = *flag;
  if (key == "admin") user.admin = *flag;
  return {};
}

Status read_key(std::string_view key, const toml::node& value, UserRecord& user) {
  for (const auto& [name, list] : lists) {
    if (key == name) return read_list(key, value, user.*list);
  }
  if (key == "observe" || key == "admin" || key == "read_secrets")
    return read_flag(key, value, user);
  if (key != "secret" && key != "second_secret") {
    return mistake_in(value,
                      "a user has no such key. Use secret, second_secret, publish, subscribe, "
                      "groups, manage_topics, manage_groups, addresses, observe or admin.");
  }
  std::string& secret = key == "secret" ? user.secret : user.second_secret;
  secret = value.value_exact<std::string>().value_or("");
  if (secret.empty())
    return mistake_in(value, fmt::format("{} must be a text in quotes, and not empty.", key));
  return {};
}

Result<UserRecord> read_user(std::string_view name, const toml::node& node) {
  const toml::table* const table = node.as_table();
  if (table == nullptr) return mistake_in(node, "put this below a line like [users.NAME].");
  if (!is_plain_user_name(name)) return mistake_in(node, user_name_rule);
  UserRecord user;
  for (const auto& [key, value] : *table) {
    if (value.is_table()) {
      return mistake_in(value,
                        R"(a user holds no table. Quote a name that has a dot: [users."a.b"])");
    }
    if (const Status read = read_key(key.str(), value, user); !read) return read.error();
  }
  if (user.secret.empty()) return mistake_in(node, "this user has no secret. Give it one.");
  return user;
}

Result<toml::table> parse_toml(std::string_view text, std::string_view path) {
  if (is_utf16(text)) return mistake_at(path, 1, "the file is UTF-16. Save it as UTF-8.");
  std::size_t line = 1;
  for (std::string_view rest = text; !rest.empty(); ++line) {
    if (take_until(rest, '\n').size() <= max_line_bytes) continue;
    return mistake_at(
        path, line,
        fmt::format("this line is longer than {} KiB. Split it.", max_line_bytes >> 10));
  }
  try {
    return toml::parse(text, path);
  } catch (const toml::parse_error& error) {
    // The parser's own description quotes what it saw.
    const toml::source_position at = error.source().begin;
    return mistake_at(path, at.line,
                      fmt::format("not valid TOML, at column {}. Write UTF-8 with plain spaces and "
                                  "LF or CRLF line ends, each user and key "
                                  R"(once, and text in straight quotes: secret = "a long text")",
                                  at.column));
  }
}

}  // namespace

Result<std::string> read_users_file(const std::string& path) {
  const auto unreadable = [&](const std::error_code& reason) {
    return Error{Cause::io, fmt::format("cannot read the users file \"{}\": {}. Set path to a "
                                        "file of [users.NAME] tables that Keel may read.",
                                        path, reason.message())};
  };
  // This also refuses a pipe, which could not be read again.
  std::error_code failure;
  const std::uintmax_t size = std::filesystem::file_size(path, failure);
  if (failure) return unreadable(failure);
  if (size > max_file_bytes) {
    return Error{Cause::invalid_argument,
                 fmt::format("the users file \"{}\" is larger than {} MiB. Remove some users.",
                             path, max_file_bytes >> 20)};
  }
  std::ifstream file{path, std::ios::binary};
  if (!file) return unreadable({errno, std::generic_category()});
  // Asking for one byte more shows whether the file grew after its size was taken.
  std::string text(size + 1, '\0');
  if (static_cast<std::uintmax_t>(file.read(text.data(), std::ssize(text)).gcount()) != size) {
    return Error{Cause::io, fmt::format("the users file \"{}\" changed while it was read.", path)};
  }
  text.pop_back();
  return text;
}

Result<UsersByName> parse_users(std::string_view toml, std::string_view path) {
  const Result<toml::table> root = parse_toml(toml, path);
  if (!root) return root.error();
  UsersByName users;
  for (const auto& [key, family] : *root) {
    if (key.str() != "users" || !family.is_table()) {
      return mistake_in(family, "this file holds only [users.NAME] tables. Move or remove this.");
    }
    for (const auto& [name, node] : *family.as_table()) {
      Result<UserRecord> user = read_user(name.str(), node);
      if (!user) return user.error();
      users.emplace(name.str(), std::move(*user));
    }
  }
  return users;
}

}  // namespace keel::authenticator
