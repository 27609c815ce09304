// Decides what the lists of a [users.NAME] table allow.
#pragma once

#include <keel/services/guarding.hpp>

#include "common/services/accounts.hpp"

namespace keel::access {

/// Where a user's rights are set.
enum class UserSource : std::uint8_t { file, log, plugin };

struct RightsHolder {
  std::string_view name;
  UserSource source;
  const UserRights& rights;
};

Status authorize_by_rights(const RightsHolder& user, const Need& need);
Status check_address(const RightsHolder& user, const IpEndpoint& from);

/// A name that the pattern matches, and that an exception is unlikely to.
std::string example_name(std::string_view pattern);
/// One for each pattern that could allow the need's action on a topic, or else on a group.
std::vector<std::string> example_names(const UserRights& rights, const Need& need);

}  // namespace keel::access
