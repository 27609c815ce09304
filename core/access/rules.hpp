// Decides what a user from the log may do, in the way of RocketMQ's ACL 2.0.
#pragma once

#include <keel/services/guarding.hpp>

#include "common/services/accounts.hpp"

namespace keel::access {

Status check_rule(const AccessRule& rule);

/// Each resource that the need names must pass. With none, the cluster is the resource. What
/// the account's rights allow passes, unless a rule denies it.
Status authorize_by_rules(const Account& account, const IpEndpoint& from, const Need& need,
                          std::string_view cluster);

/// As for its rights, and one more for each rule that could allow the need.
std::vector<std::string> example_names(const Account& account, const Need& need);

}  // namespace keel::access
