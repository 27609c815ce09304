#include "services/account_service.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "access/rules.hpp"
#include "common/networks.hpp"
#include "common/rule_words.hpp"
#include "common/user_rules.hpp"

namespace keel::services {
namespace {

// RocketMQ answers these mistakes with the code for a missing right.

Error no_such_user(std::string_view name) {
  return {Cause::forbidden, fmt::format("user \"{}\" does not exist. Create it first.", name)};
}

Status check_list(std::string_view key, const std::vector<std::string>& entries) {
  constexpr std::size_t max_entries = 1'024;
  constexpr std::size_t max_addresses = 64;
  constexpr std::size_t max_entry_bytes = 256;
  const bool has_addresses = key == "addresses";
  if (const std::size_t most = has_addresses ? max_addresses : max_entries; entries.size() > most)
    return Error{Cause::forbidden, fmt::format("{} may have at most {} entries.", key, most)};
  const auto is_plain = [](char c) { return c > ' ' && c <= '~' && c != '"' && c != '\\'; };
  for (const std::string& entry : entries) {
    const bool is_valid = !entry.empty() && entry.size() <= max_entry_bytes &&
                          std::ranges::all_of(entry, is_plain) &&
                          (!has_addresses || Network::parse(entry));
    if (is_valid) continue;
    return Error{Cause::forbidden,
                 fmt::format(R"({} lists "{:.200}". Write it as in {}.)", key, entry,
                             has_addresses ? "10.0.0.0/8" : "orders, order* or !audit")};
  }
  return {};
}

/// RocketMQ's tools give no time, and send a secret back even if it has not changed.
void set_secret(const std::optional<std::string>& wanted, TimeMs time, std::string& secret,
                TimeMs& set_at) {
  if (!wanted || (*wanted == secret && time == 0)) return;
  secret = *wanted;
  set_at = secret.empty() ? 0 : time;
}

Status apply_change(const AccountChange& change, Account& account) {
  constexpr std::size_t max_secret_bytes = 256;
  for (const auto& [key, member] : rights_lists) {
    const auto list = change.lists.find(key);
    if (list == change.lists.end()) continue;
    if (Status valid = check_list(key, list->second); !valid) return valid;
    account.rights.*member = list->second;
  }
  account.rights.observe = change.observe.value_or(account.rights.observe);
  set_secret(change.secret, change.changed_at, account.secret, account.secret_set_at);
  set_secret(change.second_secret, change.changed_at, account.second_secret,
             account.second_secret_set_at);
  account.is_super = change.is_super.value_or(account.is_super);
  account.is_enabled = change.is_enabled.value_or(account.is_enabled);
  if (!account.secret.empty() &&
      std::max(account.secret.size(), account.second_secret.size()) <= max_secret_bytes)
    return {};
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

void hide_secrets(Account& account) {
  account.secret.clear();
  account.second_secret.clear();
}

/// Whether `create` would make the same user, apart from the times of its secrets.
bool is_repetition(const AccountChange& change, const Account& present) {
  Account made{.name = change.name, .rules = present.rules};
  const Status valid = apply_change(change, made);
  made.secret_set_at = present.secret_set_at;
  made.second_secret_set_at = present.second_secret_set_at;
  return valid && made == present;
}

/// It says that a secret is set, and never what it is.
std::string audit_subject(const AccountChange& change) {
  std::string text = change.name + ":";
  if (change.secret) text += " secret";
  if (change.second_secret)
    text += change.second_secret->empty() ? " no second_secret" : " second_secret";
  for (const auto& [key, flag] : {std::pair{"admin", change.is_super},
                                  {"enabled", change.is_enabled},
                                  {"observe", change.observe}}) {
    if (flag) text += fmt::format(" {}={}", key, *flag);
  }
  for (const auto& [key, list] : change.lists)
    text += fmt::format(" {}=[{}]", key, fmt::join(list, ","));
  return text;
}

std::string audit_subject(std::string_view name, const std::vector<AccessRule>& rules) {
  std::string text = std::string{name} + ":";
  for (const AccessRule& rule : rules) {
    text += fmt::format(" {} {} on {};", rule.allows ? "allow" : "deny",
                        fmt::join(verb_words(rule.verbs), ","), resource_text(rule.scope));
  }
  return text;
}

}  // namespace

Status AccountService::check_cluster(const Caller& caller, Action action) const {
  if (users.has_users()) {
    // A console passes these calls on, and its client must gain nothing from the node's rights.
    const Caller client = users.client_of(caller);
    // Each change has its own line in the audit log.
    return action == Action::manage ? may(client, action) : check(client, action);
  }
  return Error{Cause::forbidden,
               "this broker asks nobody for credentials. Add an admin under [users.NAME] in its "
               "file, and restart it."};
}

void AccountService::list(const Caller& caller, Done<Result<std::vector<Account>>> done) {
  on_worker(check_cluster(caller, Action::observe), done, [this, caller] {
    std::vector<Account> all = broker.accounts.all();
    if (!users.reads_secrets(users.client_of(caller))) std::ranges::for_each(all, hide_secrets);
    return all;
  });
}

Result<std::optional<Account>> AccountService::find(const Caller& caller,
                                                    std::string_view name) const {
  if (Status allowed = check_cluster(caller, Action::observe); !allowed) return allowed.error();
  std::optional<Account> found;
  if (const AccountTable::Shared account = users.accounts().find(name)) found = *account;
  if (found && !users.reads_secrets(users.client_of(caller))) hide_secrets(*found);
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
  const bool is_super = users.is_super(users.client_of(caller));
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
  done = audited(caller, "create user", audit_subject(change), std::move(done));
  edit(caller, change.name, std::move(done), [&](std::optional<Account>& account) -> Status {
    if (!account) return apply_change(change, account.emplace(Account{change.name}));
    if (change.may_repeat && is_repetition(change, *account)) {
      // The later time stays, so that broker groups agree in whatever order two adds reach them.
      return change.changed_at < account->secret_set_at ? Status{} : apply_change(change, *account);
    }
    return Error{Cause::forbidden,
                 fmt::format("user \"{}\" exists already{}", change.name,
                             change.may_repeat ? ", with other settings. Use `keel user set`."
                                               : ". Update it instead.")};
  });
}

void AccountService::update(const Caller& caller, const AccountChange& change, Done<Status> done) {
  done = audited(caller, "change user", audit_subject(change), std::move(done));
  edit(caller, change.name, std::move(done), [&](std::optional<Account>& account) {
    return account ? apply_change(change, *account) : no_such_user(change.name);
  });
}

void AccountService::remove(const Caller& caller, std::string_view name, Done<Status> done) {
  done = audited(caller, "delete user", name, std::move(done));
  edit(caller, name, std::move(done), [](std::optional<Account>& account) {
    account.reset();
    return Status{};
  });
}

void AccountService::put_rules(const Caller& caller, std::string_view name,
                               const std::vector<AccessRule>& rules, Done<Status> done) {
  done = audited(caller, "set rules", audit_subject(name, rules), std::move(done));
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
  done =
      audited(caller, "delete rules",
              fmt::format("{}: {}", name, scope ? resource_text(*scope) : "all"), std::move(done));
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
