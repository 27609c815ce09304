#include "access/users.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <keel/names.hpp>

#include "access/rules.hpp"
#include "common/forwarding.hpp"
#include "common/name_patterns.hpp"
#include "common/system_topics.hpp"
#include "security/signing.hpp"

namespace keel::access {
namespace {

constexpr const char* node_name = "keel-node";

constexpr auto user_table = std::to_array<keel_setting>({
    {"secret", KEEL_SETTING_SECRET, nullptr,
     "RocketMQ's secret key, and the password for HTTP. Required."},
    {"publish", KEEL_SETTING_LIST, nullptr,
     "The topics that it may send to. In each list, * stands for any text, and an entry that "
     "starts with ! is an exception."},
    {"subscribe", KEEL_SETTING_LIST, nullptr, "The topics whose messages it may read."},
    {"groups", KEEL_SETTING_LIST, nullptr,
     "The consumer groups that it may use, with their retries and dead letters."},
    {"manage_topics", KEEL_SETTING_LIST, nullptr,
     "The topics that it may also create, change and delete."},
    {"manage_groups", KEEL_SETTING_LIST, nullptr,
     "The groups that it may also create, change, reset and delete."},
    {"observe", KEEL_SETTING_BOOLEAN, "false",
     "Whether it sees all metrics, settings, offsets and members. Managing anything includes "
     "that."},
    {"admin", KEEL_SETTING_BOOLEAN, "false", "Whether it may do everything."},
    {"read_secrets", KEEL_SETTING_BOOLEAN, "false",
     "Whether it is given the secrets of the users in the log, if it may observe. The dashboard's "
     "login and `mqadmin copyUser` need them."},
    {"addresses", KEEL_SETTING_LIST, nullptr,
     "Where it may connect from, as in 10.0.0.0/8 or ::1. Unset: anywhere."},
});

bool covers(const User::Names& patterns, std::string_view name) {
  // Nothing longer can exist, and a zero byte would cut the name short.
  return is_valid_name(name, max_topic_bytes) && matches_patterns(patterns, std::string{name});
}

bool may_on_group(const User& user, Action action, std::string_view group) {
  if (covers(user.managed_groups, group)) return true;
  return action != Action::manage && (group == tools_group || covers(user.groups, group));
}

bool may_on_topic(const User& user, Action action, std::string_view topic) {
  if (const auto group = group_of_topic(topic)) {
    return group != tools_group && may_on_group(user, action, *group);
  }
  // It holds messages of every topic, so no pattern with an exception may reach it.
  if (topic == undecided_topic) {
    return action != Action::publish && action != Action::manage &&
           std::ranges::find(user.subscribe, topic) != user.subscribe.end();
  }
  if (covers(user.managed_topics, topic)) return true;
  const bool observes = action == Action::observe;
  return ((observes || action == Action::publish) && covers(user.publish, topic)) ||
         ((observes || action == Action::consume) && covers(user.subscribe, topic));
}

bool is_usable_name(std::string_view name) {
  return name != node_name && name != open_node_name && !name.empty() &&
         name.find_first_of(":/, ") == std::string::npos;
}

constexpr std::size_t max_name_bytes = 128;

/// For the names that do not come from the file.
bool is_plain_name(std::string_view name) {
  const auto is_control = [](unsigned char c) { return c < ' '; };
  return is_usable_name(name) && name.size() <= max_name_bytes &&
         std::ranges::none_of(name, is_control);
}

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

/// Where the user's rights are set.
std::string place_of(const User& user) {
  return user.is_from_plugin ? "in its authenticator" : fmt::format("under [users.{}]", user.name);
}

Error refuse(const User& user, std::string_view deed, std::string_view name, std::string_view key) {
  return {Cause::forbidden, fmt::format(R"(user "{0}" may not {1} "{2:.200}". Add it to {3} {4}.)",
                                        user.name, deed, name, key, place_of(user))};
}

Error refuse_group(const User& user, Action action, std::string_view group) {
  return action == Action::manage ? refuse(user, "change group", group, "manage_groups")
                                  : refuse(user, "use group", group, "groups");
}

Error refuse_topic(const User& user, Action action, std::string_view topic) {
  if (const auto group = group_of_topic(topic)) return refuse_group(user, action, *group);
  if (action == Action::manage) return refuse(user, "change topic", topic, "manage_topics");
  if (action == Action::publish) return refuse(user, "send to topic", topic, "publish");
  return refuse(user, "read topic", topic, "subscribe");
}

}  // namespace

std::span<const keel_setting> user_settings() { return user_table; }

// Without a cluster secret, a node can still prove itself to itself.
Users::Users(std::optional<std::string_view> cluster_secret, std::string_view cluster,
             std::shared_ptr<const AccountTable> accounts)
    : cluster_(cluster),
      accounts_(std::move(accounts)),
      has_cluster_secret_(cluster_secret.has_value()),
      credentials_{node_name,
                   cluster_secret ? std::string{*cluster_secret} : security::random_bytes(32)},
      node_{std::make_shared<User>(User{.name = node_name,
                                        .secret = credentials_.secret,
                                        .is_admin = true,
                                        .reads_secrets = true})} {}

Status Users::add(const std::string& name, Host table) {
  const auto mistake = [&](std::string_view what) {
    return Error{Cause::invalid_argument, fmt::format("[users.{}] {}", name, what)};
  };
  if (!is_usable_name(name)) {
    return mistake("has a name that is reserved, or holds a space or one of : / , Choose another.");
  }
  if (!table.find_text("secret")) return mistake("has no secret. Give it one.");
  const auto names = [&](const char* key) {
    const std::vector<std::string_view> texts = table.texts(key);
    return User::Names{texts.begin(), texts.end()};
  };
  User user{.name = name,
            .secret = std::string{table.text("secret")},
            .is_admin = table.flag("admin"),
            .publish = names("publish"),
            .subscribe = names("subscribe"),
            .groups = names("groups"),
            .managed_topics = names("manage_topics"),
            .managed_groups = names("manage_groups"),
            .reads_secrets = table.flag("read_secrets")};
  user.is_observer =
      table.flag("observe") || !user.managed_topics.empty() || !user.managed_groups.empty();
  for (const std::string_view text : table.texts("addresses")) {
    const std::optional<Network> network = Network::parse(text);
    if (!network) {
      return mistake(fmt::format(R"(lists the address "{}". Write it as in 10.0.0.0/8.)", text));
    }
    user.networks.push_back(*network);
  }
  users_.emplace(name, std::make_shared<User>(std::move(user)));
  return {};
}

Status Users::check_account_name(std::string_view name) const {
  if (!is_plain_name(name)) {
    return Error{
        Cause::forbidden,
        fmt::format("a user needs a name of 1 to {} bytes, other than {} and {}, with no space "
                    "and none of : / ,",
                    max_name_bytes, node_name, open_node_name)};
  }
  if (!users_.contains(name)) return {};
  return Error{
      Cause::forbidden,
      fmt::format(R"(user "{0}" is in the broker's file. Change [users.{0}] there.)", name)};
}

/// Gives the node's own user for a name that is unknown.
std::shared_ptr<const User> Users::find(std::string_view name) const {
  if (const auto found = users_.find(name); found != users_.end()) return found->second;
  const AccountTable::Shared account = has_users() ? accounts_->find(name) : nullptr;
  if (!account || !account->is_enabled || account->secret.empty() || name == node_name)
    return node_.user;
  return std::make_shared<User>(
      User{.name = account->name, .secret = account->secret, .is_from_log = true});
}

AccountTable::Shared Users::account_of(const User& user) const {
  AccountTable::Shared account = user.is_from_log ? accounts_->find(user.name) : nullptr;
  return account && account->is_enabled && account->secret == user.secret ? account : nullptr;
}

bool Users::is_super(const Caller& caller) const {
  if (!caller.user) return false;
  const AccountTable::Shared account = account_of(*caller.user);
  return caller.user->is_admin || (account && account->is_super);
}

Status Users::authorize_account(const Caller& caller, const Need& need) const {
  if (const AccountTable::Shared account = account_of(*caller.user))
    return authorize_by_rules(*account, caller.address, need, cluster_);
  return withdrawn(*caller.user);
}

bool Users::is_for_plugins(std::string_view name) const {
  return cache_ != nullptr && is_plain_name(name) && !users_.contains(name) &&
         !accounts_->find(name);
}

Status Users::authorize_found(const User& user, const Need& need) const {
  const Result<std::shared_ptr<const User>> latest = cache_->find(user.name);
  if (!latest) return latest.error();
  if (!*latest || (*latest)->secret != user.secret) return withdrawn(user);
  return authorize_always({*latest}, need);
}

Result<std::shared_ptr<const User>> Users::authenticate(const Proof& proof) const {
  if (proof.user.empty()) return no_credentials();
  const bool is_open_node = proof.user == open_node_name;
  if (is_open_node && has_users()) {
    return Error{Cause::forbidden,
                 "this call came through a node that has no users, and so checks nobody. Give that "
                 "node the same [users] as this one."};
  }
  const std::string_view name = is_open_node ? node_name : proof.user;
  // An unknown user takes the same time, and gets the same answer, as a wrong secret.
  std::shared_ptr<const User> shared = find(name);
  if (is_for_plugins(name)) {
    const Result<std::shared_ptr<const User>> found = cache_->find(name);
    if (!found) return found.error();
    if (*found) shared = *found;
  }
  const User& user = *shared;
  const std::string expected = proof.signed_parts.empty()
                                   ? user.secret
                                   : security::hmac_sha1(user.secret, proof.signed_parts);
  if (!security::same_secret(proof.evidence, expected) || user.name != name) {
    return Error{
        Cause::forbidden,
        name == node_name
            ? "the nodes do not share a secret. Set the same secret under [broker] on all."
            : fmt::format(R"(user "{:.200}" is unknown or disabled, or its secret is wrong.)",
                          proof.user)};
  }
  const auto is_there = [&](const Network& network) { return network.contains(proof.from); };
  if (user.networks.empty() || std::ranges::any_of(user.networks, is_there)) return shared;
  return Error{
      Cause::forbidden,
      fmt::format(R"(user "{0}" may not connect from this address. Add it to addresses {1}.)",
                  user.name, place_of(user))};
}

Status Users::authorize_always(const Caller& caller, const Need& need) {
  if (!caller.user) return no_credentials();
  const User& user = *caller.user;
  const auto& [action, topic, group, verbs] = need;
  if (user.is_admin || action == Action::connect) return {};
  if (action == Action::observe && user.is_observer) return {};
  if (!topic && !group) {
    return Error{Cause::forbidden,
                 fmt::format(R"(user "{0}" may not do this. It takes {1} = true {2}.)", user.name,
                             action == Action::observe ? "observe" : "admin", place_of(user))};
  }
  if (topic && !may_on_topic(user, action, *topic)) return refuse_topic(user, action, *topic);
  if (!group || may_on_group(user, action, *group)) return {};
  return refuse_group(user, action, *group);
}

}  // namespace keel::access
