#include "access/users.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "access/rules.hpp"
#include "common/ip_text.hpp"
#include "common/networks.hpp"
#include "common/text.hpp"
#include "common/user_rules.hpp"
#include "security/signing.hpp"

namespace keel::access {
namespace {

constexpr auto user_table = std::to_array<keel_setting>({
    {"secret", KEEL_SETTING_SECRET, nullptr,
     "The user's secret. RocketMQ's clients give it as their secret key, and HTTP clients as their "
     "password. Required."},
    {"second_secret", KEEL_SETTING_SECRET, nullptr,
     "Another secret that is also accepted for this user. It lets clients change from one secret "
     "to the other."},
    {"publish", KEEL_SETTING_LIST, nullptr,
     "The topics that the user may send to. In this list and the other lists of names, * stands "
     "for any text, and an entry that starts with ! is an exception."},
    {"subscribe", KEEL_SETTING_LIST, nullptr, "The topics whose messages the user may read."},
    {"groups", KEEL_SETTING_LIST, nullptr,
     "The consumer groups that the user may use, with their retries and dead letters."},
    {"manage_topics", KEEL_SETTING_LIST, nullptr,
     "The topics that the user may also create, change and delete."},
    {"manage_groups", KEEL_SETTING_LIST, nullptr,
     "The consumer groups that the user may also create, change, reset and delete."},
    {"observe", KEEL_SETTING_BOOLEAN, "false",
     "Whether the user may see all metrics, settings, offsets and members. A user who may manage "
     "anything has this right too."},
    {"admin", KEEL_SETTING_BOOLEAN, "false", "Whether the user may do everything."},
    {"read_secrets", KEEL_SETTING_BOOLEAN, "false",
     "Whether the user may read the secrets of the users that are stored in the log. The user must "
     "also be allowed to observe. The login of RocketMQ's dashboard and `mqadmin copyUser` need "
     "these secrets."},
    {"addresses", KEEL_SETTING_LIST, nullptr,
     "The addresses that the user may connect from, such as 10.0.0.0/8 or ::1. If unset, any "
     "address is allowed."},
});

Error withdrawn(const User& user) {
  return {
      Cause::forbidden,
      fmt::format(R"(user "{}" has been deleted or disabled, or has a new secret.)", user.name)};
}

Error no_credentials() {
  return {Cause::forbidden,
          "this needs credentials. Give the client a user and its secret: for `keel`, in "
          "KEEL_USER and KEEL_SECRET."};
}

bool proves(const Proof& proof, const std::string& secret) {
  const std::string expected =
      proof.signed_parts.empty() ? secret : security::hmac_sha1(secret, proof.signed_parts);
  return security::same_secret(proof.evidence, expected) && !secret.empty();
}

/// `latest` is a User or an Account.
bool still_accepts(const auto& latest, const User& login) {
  return login.secret.empty() || login.secret == latest.secret ||
         login.secret == latest.second_secret;
}

std::shared_ptr<const User> login_of(const User& user, std::string secret) {
  return std::make_shared<User>(
      User{.name = user.name, .secret = std::move(secret), .source = user.source});
}

Status decide_by_rights(const User& latest, const Caller& caller, const Need& need) {
  const RightsHolder holder{latest.name, latest.source, latest.rights};
  if (&latest != caller.user.get()) {
    if (Status there = check_address(holder, caller.address); !there) return there;
  }
  return latest.is_admin ? Status{} : authorize_by_rights(holder, need);
}

std::string subject_of(const Need& need) {
  std::string text = need.topic ? fmt::format("topic {:.200}", *need.topic) : "";
  if (need.group) text += fmt::format("{}group {:.200}", text.empty() ? "" : ", ", *need.group);
  return text;
}

/// A node's name for a forwarded call ends with its client's, who may have to be looked up.
std::string_view name_to_look_up(std::string_view name) {
  const bool is_forwarded =
      name.starts_with(node_user_name) && name.substr(node_user_name.size()).starts_with('/');
  return is_forwarded ? name.substr(name.rfind(' ') + 1) : name;
}

}  // namespace

std::span<const keel_setting> user_settings() { return user_table; }

Result<std::shared_ptr<const User>> read_user(const std::string& name, Host table) {
  const auto mistake = [&](std::string_view what) {
    return Error{Cause::invalid_argument, fmt::format("[users.{}] {}", name, what)};
  };
  if (!is_usable_user_name(name)) {
    return mistake("has a name that is reserved, or holds a space or one of : / , Choose another.");
  }
  if (table.find_text("secret").value_or("").empty()) return mistake("has no secret. Give it one.");
  User user{.name = name,
            .secret = std::string{table.text("secret")},
            .second_secret = std::string{table.find_text("second_secret").value_or("")},
            .is_admin = table.flag("admin"),
            .reads_secrets = table.flag("read_secrets"),
            .rights = {.observe = table.flag("observe")}};
  for (const auto& [key, member] : rights_lists) {
    const std::vector<std::string_view> texts = table.texts(key);
    (user.rights.*member).assign(texts.begin(), texts.end());
  }
  for (const std::string& text : user.rights.addresses) {
    if (Network::parse(text)) continue;
    return mistake(fmt::format(R"(lists the address "{}". Write it as in 10.0.0.0/8.)", text));
  }
  return std::make_shared<const User>(std::move(user));
}

// Without a cluster secret, a node can still prove itself to itself.
Users::Users(std::optional<std::string_view> cluster_secret, std::string_view cluster,
             std::shared_ptr<const AccountTable> accounts)
    : cluster_(cluster),
      accounts_(std::move(accounts)),
      has_cluster_secret_(cluster_secret.has_value()),
      credentials_{std::string{node_user_name},
                   cluster_secret ? std::string{*cluster_secret} : security::random_bytes(32)},
      node_{std::make_shared<User>(User{.name = credentials_.user})} {}

Status Users::add(const std::string& name, Host table) {
  Found user = read_user(name, table);
  if (!user) return user.error();
  all_file_users_.front().emplace(name, std::move(*user));
  has_users_ = true;
  return {};
}

Status Users::accept_second_cluster_secret(std::string_view secret) {
  second_cluster_secret_ = secret;
  if (has_cluster_secret_) return {};
  return Error{Cause::invalid_argument,
               "[broker] has a second_secret but no secret. Set secret to the one that this node "
               "should sign with."};
}

void Users::use_plugins(UserCache& cache) {
  cache_ = &cache;
  has_users_ = true;
}

void Users::replace(FileUsers users) {
  file_users_ = &all_file_users_.emplace_back(std::move(users));
}

Status Users::check_account_name(std::string_view name) const {
  if (!is_plain_user_name(name)) return Error{Cause::forbidden, std::string{user_name_rule}};
  if (!file_users_.load()->contains(name)) return {};
  return Error{
      Cause::forbidden,
      fmt::format(R"(user "{0}" is in the broker's file. Change [users.{0}] there.)", name)};
}

bool Users::is_for_plugins(std::string_view name) const {
  return cache_ != nullptr && is_plain_user_name(name) && !file_users_.load()->contains(name) &&
         !accounts_->find(name);
}

bool Users::must_look_up(std::string_view name) const {
  name = name_to_look_up(name);
  return is_for_plugins(name) && cache_->must_look_up(name);
}

void Users::look_up(std::string_view name, std::function<void()> done) const {
  name = name_to_look_up(name);
  is_for_plugins(name) ? cache_->look_up(name, std::move(done)) : done();
}

Users::Found Users::find(std::string_view name) const {
  const FileUsers& in_file = *file_users_.load();
  if (const auto found = in_file.find(name); found != in_file.end()) return found->second;
  if (is_for_plugins(name)) return cache_->find(name);
  const AccountTable::Shared account =
      has_users() && is_plain_user_name(name) ? accounts_->find(name) : nullptr;
  if (!account || !account->is_enabled || account->secret.empty())
    return std::shared_ptr<const User>{};
  return std::make_shared<const User>(User{.name = account->name,
                                           .secret = account->secret,
                                           .second_secret = account->second_secret,
                                           .source = UserSource::log,
                                           .rights = {.addresses = account->rights.addresses}});
}

// A name that no user has is left out, because it may be a secret that was put in the wrong field.
Error Users::refuse_login(const User* known, const Proof& proof, std::string_view reason,
                          Error answer) const {
  if (!proof.is_audited) return answer;
  const std::string_view name = known == nullptr ? std::string_view{} : known->name;
  audit_log_.record({name, ip_text(proof.from), "log in", {}},
                    Error{Cause::forbidden, std::string{reason}});
  return answer;
}

Users::Found Users::admit(std::shared_ptr<const User> login, const User& known,
                          const Proof& proof) const {
  const Status there = check_address({known.name, known.source, known.rights}, proof.from);
  if (there) return login;
  return refuse_login(&known, proof, "the address is not allowed", there.error());
}

Users::Found Users::authenticate_node(const Proof& proof) const {
  const auto refuse = [&](const char* reason) {
    return refuse_login(node_.user.get(), proof, reason, {Cause::forbidden, reason});
  };
  if (proof.user == open_node_name && has_users()) {
    return refuse(
        "this call came through a node that has no users, and so checks nobody. Give that node the "
        "same [users] as this one.");
  }
  if (proves(proof, credentials_.secret) || proves(proof, second_cluster_secret_))
    return node_.user;
  return refuse("the nodes do not share a secret. Set the same secret under [broker] on all.");
}

Users::Found Users::authenticate(const Proof& proof) const {
  if (proof.user.empty()) return no_credentials();
  if (proof.user == open_node_name || proof.user.substr(0, proof.user.find('/')) == node_user_name)
    return authenticate_node(proof);
  const Found found = find(proof.user);
  if (!found) return refuse_login(nullptr, proof, found.error().message, found.error());
  // An unknown user takes the same time, and gets the same answer, as a wrong secret. It is checked
  // against the node's user, whose secrets are empty and so match nothing.
  const User& user = *found ? **found : *node_.user;
  if (proves(proof, user.secret)) return admit(*found, user, proof);
  if (proves(proof, user.second_secret))
    return admit(login_of(user, user.second_secret), user, proof);
  return refuse_login(
      found->get(), proof, *found ? "the secret is wrong" : "the user is unknown or disabled",
      {Cause::forbidden,
       fmt::format(R"(user "{:.200}" is unknown or disabled, or its secret is wrong.)",
                   proof.user)});
}

Users::Found Users::authenticate_certificate(std::string_view name, const IpEndpoint& from) const {
  if (name.empty()) return no_credentials();
  const Proof proof{name, from, {}};
  const Found found = find(name);
  if (found && *found) return admit(login_of(**found, ""), **found, proof);
  const Error unknown{
      Cause::forbidden,
      fmt::format(R"(the client's certificate names "{:.200}", which is no user or )"
                  "is disabled. Add a user of that name.",
                  name)};
  const Error& error = found ? unknown : found.error();
  return refuse_login(nullptr, proof, error.message, error);
}

const User* Users::file_user_of(const User& login) const {
  if (login.source != UserSource::file) return nullptr;
  const FileUsers& in_file = *file_users_.load();
  const auto found = in_file.find(login.name);
  if (found == in_file.end()) return nullptr;
  const User* const latest = found->second.get();
  return latest == &login || still_accepts(*latest, login) ? latest : nullptr;
}

AccountTable::Shared Users::account_of(const User& login) const {
  if (login.source != UserSource::log || file_users_.load()->contains(login.name)) return nullptr;
  AccountTable::Shared account = accounts_->find(login.name);
  return account && account->is_enabled && still_accepts(*account, login) ? account : nullptr;
}

bool Users::is_super(const Caller& caller) const {
  if (!caller.user) return false;
  // Only an admin passes this check by its lists.
  if (caller.user->source != UserSource::log) return decide_for_user(caller, {}).ok();
  const AccountTable::Shared account = account_of(*caller.user);
  return account && account->is_super;
}

bool Users::reads_secrets(const Caller& caller) const {
  if (caller.user == node_.user) return true;
  const User* const latest = caller.user ? file_user_of(*caller.user) : nullptr;
  return latest != nullptr && latest->reads_secrets;
}

Caller Users::client_of(const Caller& caller) const {
  if (caller.user != node_.user || caller.forwarded_for.empty()) return caller;
  std::string_view name = caller.forwarded_for;
  const std::optional<Network> origin = Network::parse(take_until(name, ' '));
  const Found found = find(name);
  // A user that is unknown here is refused as one that was deleted.
  return {found && *found ? login_of(**found, "") : login_of({std::string{name}}, ""),
          origin ? origin->base() : IpEndpoint{}};
}

bool Users::allows_some_name(const Caller& caller, const Need& need) const {
  const auto allows = [&](std::string_view name) {
    Need named = need;
    if (need.topic || need.group) (need.topic ? named.topic : named.group) = name;
    return decide(caller, named).ok();
  };
  if (allows(example_name("*"))) return true;
  if (!caller.user) return false;
  std::vector<std::string> names;
  if (const AccountTable::Shared account = account_of(*caller.user)) {
    names = example_names(*account, need);
  } else if (const Found found = find(caller.user->name); found && *found) {
    names = example_names((*found)->rights, need);
  }
  return std::ranges::any_of(names, allows);
}

Status Users::decide(const Caller& caller, const Need& need) const {
  return has_users() ? decide_for_user(caller, need) : Status{};
}

Status Users::decide_for_user(const Caller& caller, const Need& need) const {
  if (!caller.user) return no_credentials();
  if (caller.user == node_.user) return {};
  const User& login = *caller.user;
  if (const User* latest = file_user_of(login)) return decide_by_rights(*latest, caller, need);
  if (const AccountTable::Shared account = account_of(login)) {
    const Status there =
        check_address({account->name, UserSource::log, account->rights}, caller.address);
    return there ? authorize_by_rules(*account, caller.address, need, cluster_) : there;
  }
  if (login.source != UserSource::plugin || !is_for_plugins(login.name)) return withdrawn(login);
  const Found latest = cache_->find(login.name);
  if (!latest) return latest.error();
  if (!*latest || !still_accepts(**latest, login)) return withdrawn(login);
  return decide_by_rights(**latest, caller, need);
}

Status Users::authorize_always(const Caller& caller, const Need& need) const {
  if (!caller.user || caller.user->source != UserSource::log)
    return with_refusal_audited(caller, need, decide_for_user(caller, need));
  const UserRights none;
  return with_refusal_audited(
      caller, need, authorize_by_rights({caller.user->name, UserSource::file, none}, need));
}

Status Users::with_refusal_audited(const Caller& caller, const Need& need, Status allowed) const {
  static constexpr auto action_words =
      std::to_array<std::string_view>({"connect", "observe", "publish", "consume", "manage"});
  if (!allowed)
    audit(caller, action_words.at(static_cast<std::size_t>(need.action)), subject_of(need),
          allowed);
  return allowed;
}

void Users::audit(const Caller& caller, std::string_view action, std::string_view subject,
                  const Status& outcome) const {
  // The node's own calls come from no address.
  const std::string address = caller.address.ip == IpEndpoint{}.ip ? "" : ip_text(caller.address);
  if (caller.user != node_.user || caller.forwarded_for.empty())
    return audit_log_.record({name_of(caller), address, action, subject}, outcome);
  std::string_view user = caller.forwarded_for;
  const std::string_view origin = take_until(user, ' ');
  audit_log_.record({user, origin, action, subject, address}, outcome);
}

}  // namespace keel::access
