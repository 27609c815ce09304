#include "services/account_service.hpp"

#include <algorithm>

#include "access/rules.hpp"

namespace keel::services {
namespace {

// RocketMQ answers these mistakes with the code for a missing right.

Error no_such_user(std::string_view name) {
  return {Cause::forbidden, fmt::format("user \"{}\" does not exist. Create it first.", name)};
}

Status apply_change(const AccountChange& change, Account& account) {
  constexpr std::size_t max_secret_bytes = 256;
  account.secret = change.secret.value_or(account.secret);
  account.is_super = change.is_super.value_or(account.is_super);
  account.is_enabled = change.is_enabled.value_or(account.is_enabled);
  if (!account.secret.empty() && account.secret.size() <= max_secret_bytes) return {};
  return Error{
      Cause::forbidden,
      fmt::format("user \"{}\" needs a password of 1 to {} bytes. To copy users, read them "
                  "as a user with read_secrets = true.",
                  account.name, max_secret_bytes)};
}

Status apply_rules(const std::vector<AccessRule>& rules, Account& account) {
  constexpr std::size_t max_rules = 1'024;
  for (const AccessRule& rule : rules) {
    const auto known = std::ranges::find(account.rules, rule.scope, &AccessRule::scope);
    (known == account.rules.end() ? account.rules.emplace_back() : *known) = rule;
    if (account.rules.size() <= max_rules) continue;
    return Error{
        Cause::limit_reached,
        fmt::format("user \"{}\" would have over {} rules. Use patterns such as Topic:order*.",
                    account.name, max_rules)};
  }
  return {};
}

void hide_secret(const Caller& caller, Account& account) {
  if (!caller.user->reads_secrets) account.secret.clear();
}

}  // namespace

Status AccountService::check_cluster(const Caller& caller, Action action) const {
  if (users.has_users()) return check(caller, action);
  return Error{Cause::forbidden,
               "this broker asks nobody for credentials. Add an admin under [users.NAME] in its "
               "file, and restart it."};
}

void AccountService::list(const Caller& caller, Done<Result<std::vector<Account>>> done) {
  on_worker(check_cluster(caller, Action::observe), done, [this, caller] {
    std::vector<Account> all = broker.accounts.all();
    for (Account& account : all) hide_secret(caller, account);
    return all;
  });
}

Result<std::optional<Account>> AccountService::find(const Caller& caller,
                                                    std::string_view name) const {
  if (Status allowed = check_cluster(caller, Action::observe); !allowed) return allowed.error();
  std::optional<Account> found;
  if (const AccountTable::Shared account = users.accounts().find(name))
    hide_secret(caller, found.emplace(*account));
  return found;
}

Result<std::uint64_t> AccountService::version(const Caller& caller) const {
  return if_allowed(check_cluster(caller, Action::observe),
                    [&] { return users.accounts().version(); });
}

void AccountService::edit(const Caller& caller, std::string_view name, Done<Status> done,
                          Edit change) {
  Status allowed = check_cluster(caller, Action::manage);
  if (allowed) allowed = users.check_account_name(name);
  const bool is_super = users.is_super(caller);
  confirmed(allowed, std::move(done), [&] {
    return broker.accounts.edit(std::string{name}, [&](std::optional<Account>& account) -> Status {
      const bool was_super = account && account->is_super;
      Status changed = change(account);
      if (is_super || !(was_super || (account && account->is_super))) return changed;
      return Error{Cause::forbidden, "only a super user or an admin may change a super user."};
    });
  });
}

void AccountService::create(const Caller& caller, const AccountChange& change, Done<Status> done) {
  edit(caller, change.name, std::move(done), [&](std::optional<Account>& account) -> Status {
    if (!account) return apply_change(change, account.emplace(Account{change.name}));
    return Error{Cause::forbidden,
                 fmt::format("user \"{}\" exists already. Update it instead.", change.name)};
  });
}

void AccountService::update(const Caller& caller, const AccountChange& change, Done<Status> done) {
  edit(caller, change.name, std::move(done), [&](std::optional<Account>& account) {
    return account ? apply_change(change, *account) : no_such_user(change.name);
  });
}

void AccountService::remove(const Caller& caller, std::string_view name, Done<Status> done) {
  edit(caller, name, std::move(done), [](std::optional<Account>& account) {
    account.reset();
    return Status{};
  });
}

void AccountService::put_rules(const Caller& caller, std::string_view name,
                               const std::vector<AccessRule>& rules, Done<Status> done) {
  constexpr std::size_t max_at_once = 1'024;
  Status valid = check_cluster(caller, Action::manage);
  if (valid && (rules.empty() || rules.size() > max_at_once)) {
    valid = Error{Cause::forbidden, fmt::format("give 1 to {} rules at a time.", max_at_once)};
  }
  for (const AccessRule& rule : rules) {
    if (valid) valid = access::check_rule(rule);
  }
  if (!valid) return done(std::move(valid));
  edit(caller, name, std::move(done), [&](std::optional<Account>& account) {
    return account ? apply_rules(rules, *account) : no_such_user(name);
  });
}

void AccountService::erase_rules(const Caller& caller, std::string_view name,
                                 const std::optional<RuleScope>& scope, Done<Status> done) {
  edit(caller, name, std::move(done), [&](std::optional<Account>& account) -> Status {
    if (!account) return no_such_user(name);
    if (account->rules.empty()) {
      return Error{Cause::forbidden, fmt::format("user \"{}\" has no rules.", name)};
    }
    std::erase_if(account->rules,
                  [&](const AccessRule& rule) { return !scope || rule.scope == *scope; });
    return {};
  });
}

}  // namespace keel::services
