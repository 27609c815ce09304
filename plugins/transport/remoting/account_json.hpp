// Users and rules as RocketMQ's ACL 2.0 writes them.
#pragma once

#include <span>

#include "common/services/accounts.hpp"
#include "remoting/json_reader.hpp"
#include "remoting/json_writer.hpp"

namespace keel::remoting {

Result<AccountChange> read_user(JsonValue user, std::string_view name);
/// For requests::PutUser.
Result<AccountChange> read_keel_user(JsonValue user, std::string_view name);
Result<RuleScope> read_scope(std::string_view resource, std::string_view policy_type);
/// From the member "policies".
Result<std::vector<AccessRule>> read_rules(JsonValue acl);

// These add members to an open object.
void write_user(JsonWriter& json, const Account& account);
void write_rules(JsonWriter& json, std::span<const AccessRule> rules);

/// For nodes and `keel user`: an array of users, each with its rules and rights.
std::string write_accounts(std::span<const Account> accounts);
Result<std::vector<Account>> read_accounts(std::string_view text);

}  // namespace keel::remoting
