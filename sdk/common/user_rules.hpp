// What holds for a user, whether it is in the file, in the log or with an authenticator.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "common/forwarding.hpp"
#include "common/services/accounts.hpp"

namespace keel {

inline constexpr std::size_t max_user_name_bytes = 128;
inline constexpr std::string_view user_name_rule =
    "a user needs a name of 1 to 128 bytes, other than keel-node and keel-node-open, with no space "
    "and none of : / ,";

/// The main configuration asks no more of a name than this.
inline bool is_usable_user_name(std::string_view name) {
  return name != node_user_name && name != open_node_name && !name.empty() &&
         name.find_first_of(":/, ") == std::string_view::npos;
}

/// For the names that do not come from the main configuration.
inline bool is_plain_user_name(std::string_view name) {
  const auto is_control = [](unsigned char c) { return c < ' '; };
  return is_usable_user_name(name) && name.size() <= max_user_name_bytes &&
         std::ranges::none_of(name, is_control);
}

/// A list of UserRights, and its key in a [users.NAME] table.
struct RightsList {
  const char* key;
  std::vector<std::string> UserRights::* member;
};

inline constexpr auto rights_lists = std::to_array<RightsList>({
    {"publish", &UserRights::publish},
    {"subscribe", &UserRights::subscribe},
    {"groups", &UserRights::groups},
    {"manage_topics", &UserRights::manage_topics},
    {"manage_groups", &UserRights::manage_groups},
    {"addresses", &UserRights::addresses},
});

}  // namespace keel
