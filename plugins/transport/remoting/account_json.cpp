#include "account_json.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

#include "common/rule_words.hpp"
#include "common/text.hpp"
#include "common/user_rules.hpp"

namespace keel::remoting {
namespace {

/// The index of the word in the list, in any letter case. RocketMQ answers a wrong one with the
/// code for a missing right.
Result<std::size_t> find_word(std::string_view given, std::span<const std::string_view> words,
                              std::string_view what) {
  const auto found = std::ranges::find_if(words, [&](std::string_view word) {
    return std::ranges::equal(word, given, {}, absl::ascii_tolower, absl::ascii_tolower);
  });
  if (found != words.end()) return static_cast<std::size_t>(found - words.begin());
  return Error{Cause::forbidden, fmt::format(R"("{:.64}" is no {}. Use one of: {}.)", given, what,
                                             fmt::join(words, ", "))};
}

/// False for the first word, true for the second, and nothing for an empty text.
Result<std::optional<bool>> read_choice(std::string_view given,
                                        std::array<std::string_view, 2> words,
                                        std::string_view what) {
  if (given.empty()) return std::optional<bool>{};
  const Result<std::size_t> index = find_word(given, words, what);
  if (!index) return index.error();
  return std::optional{*index == 1};
}

Result<AccessRule> read_rule(JsonValue entry, std::string_view policy_type) {
  Result<RuleScope> scope = read_scope(entry["resource"].text(), policy_type);
  if (!scope) return scope.error();
  const auto decision = find_word(entry["decision"].text(),
                                  std::array<std::string_view, 2>{"Deny", "Allow"}, "decision");
  if (!decision) return decision.error();
  AccessRule rule{.scope = std::move(*scope), .allows = *decision == 1};
  // RocketMQ drops an unknown action, so that a misspelt denial denies nothing.
  for (const JsonValue action : entry["actions"].items()) {
    const Result<std::size_t> bit = find_word(action.text(), all_verb_words, "action");
    if (!bit) return bit.error();
    rule.verbs |= static_cast<std::uint8_t>(1U << *bit);
  }
  for (const JsonValue address : entry["sourceIps"].items())
    rule.addresses.emplace_back(address.text());
  return rule;
}

void write_rule(JsonWriter& json, const AccessRule& rule) {
  json.begin_object().member("resource", resource_text(rule.scope)).key("actions").begin_array();
  for (const std::string_view word : verb_words(rule.verbs)) json.value(word);
  json.end_array().member("decision", rule.allows ? "Allow" : "Deny");
  if (!rule.addresses.empty()) {
    json.key("sourceIps").begin_array();
    for (const std::string& address : rule.addresses) json.value(address);
    json.end_array();
  }
  json.end_object();
}

std::vector<std::string> read_texts(JsonValue list) {
  std::vector<std::string> texts;
  for (const JsonValue entry : list.items()) texts.emplace_back(entry.text());
  return texts;
}

/// RocketMQ's tools are not given these members.
void write_keel_members(JsonWriter& json, const Account& account) {
  if (!account.second_secret.empty()) json.member("second_secret", account.second_secret);
  json.member("secret_set_at", account.secret_set_at)
      .member("second_secret_set_at", account.second_secret_set_at)
      .member("observe", account.rights.observe);
  for (const auto& [key, member] : rights_lists) {
    if ((account.rights.*member).empty()) continue;
    json.key(key).begin_array();
    for (const std::string& entry : account.rights.*member) json.value(entry);
    json.end_array();
  }
}

void read_keel_members(JsonValue user, Account& account) {
  account.second_secret = user["second_secret"].text();
  account.secret_set_at = user["secret_set_at"].as<TimeMs>().value_or(0);
  account.second_secret_set_at = user["second_secret_set_at"].as<TimeMs>().value_or(0);
  account.rights.observe = user["observe"].as<bool>().value_or(false);
  for (const auto& [key, member] : rights_lists) account.rights.*member = read_texts(user[key]);
}

}  // namespace

Result<AccountChange> read_keel_user(JsonValue user, std::string_view name) {
  Result<AccountChange> change = read_user(user, name);
  if (!change) return change;
  if (const JsonValue second = user["second_secret"]; !second.is_null())
    change->second_secret = second.text();
  for (const RightsList& list : rights_lists) {
    if (!user[list.key].is_null()) change->lists[list.key] = read_texts(user[list.key]);
  }
  change->observe = user["observe"].as<bool>();
  // A list shows a second secret by its time alone, so that is never zero.
  change->changed_at = std::max<TimeMs>(user["changed_at"].as<TimeMs>().value_or(0), 1);
  change->may_repeat = true;
  return change;
}

Result<AccountChange> read_user(JsonValue user, std::string_view name) {
  const auto is_super = read_choice(user["userType"].text(), {"Normal", "Super"}, "user type");
  if (!is_super) return is_super.error();
  const auto is_enabled =
      read_choice(user["userStatus"].text(), {"disable", "enable"}, "user status");
  if (!is_enabled) return is_enabled.error();
  AccountChange change{.name = std::string{name}, .is_super = *is_super, .is_enabled = *is_enabled};
  if (const std::string_view secret = user["password"].text(); !secret.empty())
    change.secret = secret;
  return change;
}

Result<RuleScope> read_scope(std::string_view resource, std::string_view policy_type) {
  const auto is_default = read_choice(policy_type, {"Custom", "Default"}, "policy type");
  if (!is_default) return is_default.error();
  RuleScope scope{.is_default = is_default->value_or(false)};
  if (resource == "*") return scope;
  const auto kind = find_word(take_until(resource, ':'), std::span{resource_kind_words}.subspan(1),
                              "kind of resource");
  if (!kind) return kind.error();
  scope.kind = static_cast<ResourceKind>(*kind + 1);
  scope.pattern = resource;
  return scope;
}

Result<std::vector<AccessRule>> read_rules(JsonValue acl) {
  std::vector<AccessRule> rules;
  for (const JsonValue policy : acl["policies"].items()) {
    for (const JsonValue entry : policy["entries"].items()) {
      Result<AccessRule> rule = read_rule(entry, policy["policyType"].text());
      if (!rule) return rule.error();
      rules.push_back(std::move(*rule));
    }
  }
  return rules;
}

void write_user(JsonWriter& json, const Account& account) {
  json.member("username", account.name)
      .member("userType", account.is_super ? "Super" : "Normal")
      .member("userStatus", account.is_enabled ? "enable" : "disable");
  if (!account.secret.empty()) json.member("password", account.secret);
}

void write_rules(JsonWriter& json, std::span<const AccessRule> rules) {
  json.key("policies").begin_array();
  for (const bool is_default : {false, true}) {
    const auto belongs = [&](const AccessRule& rule) {
      return rule.scope.is_default == is_default;
    };
    if (std::ranges::none_of(rules, belongs)) continue;
    json.begin_object().member("policyType", is_default ? "Default" : "Custom");
    json.key("entries").begin_array();
    for (const AccessRule& rule : rules) {
      if (belongs(rule)) write_rule(json, rule);
    }
    json.end_array().end_object();
  }
  json.end_array();
}

std::string write_accounts(std::span<const Account> accounts) {
  std::string text;
  JsonWriter json{text};
  json.begin_array();
  for (const Account& account : accounts) {
    write_user(json.begin_object(), account);
    write_rules(json, account.rules);
    write_keel_members(json, account);
    json.end_object();
  }
  json.end_array();
  return text;
}

Result<std::vector<Account>> read_accounts(std::string_view text) {
  const Result<JsonDocument> document = JsonDocument::parse(text);
  if (!document) return document.error();
  std::vector<Account> accounts;
  for (const JsonValue entry : document->root().items()) {
    const Result<AccountChange> user = read_user(entry, entry["username"].text());
    Result<std::vector<AccessRule>> rules = read_rules(entry);
    if (!user || !rules) return user ? rules.error() : user.error();
    accounts.push_back({user->name, user->secret.value_or(""), user->is_super.value_or(false),
                        user->is_enabled.value_or(false), std::move(*rules)});
    read_keel_members(entry, accounts.back());
  }
  return accounts;
}

}  // namespace keel::remoting
