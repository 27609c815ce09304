// The rows of the users that are kept in the log. The order of each `fields` list is part of the
// store's format.
#pragma once

#include "broker/state/table.hpp"
#include "common/services/accounts.hpp"
#include "common/user_rules.hpp"

namespace keel::broker {

template <>
struct Stored<AccessRule> {
  static auto fields(auto& r) {
    return std::tie(r.scope.kind, r.scope.pattern, r.scope.is_default, r.verbs, r.addresses,
                    r.allows);
  }
};

template <>
struct Stored<UserRights> {
  static auto fields(auto& r) {
    return std::tie(r.publish, r.subscribe, r.groups, r.manage_topics, r.manage_groups, r.addresses,
                    r.observe);
  }
};

template <>
struct Stored<Account> {
  static auto fields(auto& a) {
    return std::tie(a.name, a.secret, a.is_super, a.is_enabled, a.rules, a.second_secret,
                    a.secret_set_at, a.second_secret_set_at, a.rights);
  }
};

/// Adds up what the accounts take, in memory or as JSON, whichever is more.
struct AccountBytes {
  static std::size_t of(const Account& account) {
    constexpr std::size_t per_row = 256;
    constexpr std::size_t per_address = 80;
    constexpr std::size_t longest_escape = 6;
    std::size_t bytes = per_row + (longest_escape * (account.name.size() + account.secret.size() +
                                                     account.second_secret.size()));
    for (const RightsList& list : rights_lists) {
      for (const std::string& entry : account.rights.*list.member)
        bytes += per_address + entry.size();
    }
    for (const AccessRule& rule : account.rules)
      bytes += per_row + rule.scope.pattern.size() + (per_address * rule.addresses.size());
    return bytes;
  }

  void add(const std::string& /*name*/, const Account& account) { total += of(account); }
  void remove(const std::string& /*name*/, const Account& account) { total -= of(account); }
  void replace(const std::string& /*name*/, const Account& before, const Account& after) {
    total += of(after) - of(before);
  }

  std::size_t total = 0;
};

}  // namespace keel::broker
