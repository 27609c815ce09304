// ACL 2.0: the users in the log, and their rules.

#include "common/services/accounts.hpp"
#include "account_json.hpp"
#include "common/rule_words.hpp"
#include "handlers/common.hpp"
#include "remoting/requests/nodes.hpp"
#include "remoting/requests/users.hpp"

namespace keel::remoting {
namespace {

constexpr std::string_view subject_prefix = "User:";

/// The name in the field "subject". It is empty, and so refused, if that names no user.
std::string_view subject_of(Call& call) {
  const std::string_view subject = call.read.text_or("subject", "");
  return subject.starts_with(subject_prefix) ? subject.substr(subject_prefix.size()) : "";
}

void write_acl(JsonWriter& json, const Account& account) {
  write_rules(json.member("subject", std::string{subject_prefix} + account.name), account.rules);
}

template <void (Accounts::*put)(const Caller&, const AccountChange&, Done<Status>)>
Status put_user(Call& call, JsonValue body) {
  const Result<AccountChange> change = read_user(body, call.read.text_or("username", ""));
  if (!change) return change.error();
  (call.broker().accounts.*put)(call.caller(), *change, call.acknowledge_later());
  return {};
}

Status put_keel_user(Call& call, const requests::PutUser& request) {
  const Result<JsonDocument> body = JsonDocument::parse(request.body);
  if (!body) return body.error();
  const Result<AccountChange> change = read_keel_user(body->root(), request.name);
  if (!change) return change.error();
  const auto put = request.is_new ? &Accounts::create : &Accounts::update;
  (call.broker().accounts.*put)(call.caller(), *change, call.acknowledge_later());
  return {};
}

Status delete_user(Call& call) {
  call.broker().accounts.remove(call.caller(), call.read.text_or("username", ""),
                                call.acknowledge_later());
  return {};
}

Status get_user(Call& call) {
  const auto account =
      call.broker().accounts.find(call.caller(), call.read.text_or("username", ""));
  if (!account) return account.error();
  const std::optional<Account>& found = *account;
  if (!found) return call.acknowledge();
  return reply_with_object(call, [&](JsonWriter& json) { write_user(json, *found); });
}

Status put_acl(Call& call, JsonValue body) {
  const Result<std::vector<AccessRule>> rules = read_rules(body);
  if (!rules) return rules.error();
  call.broker().accounts.put_rules(call.caller(), subject_of(call), *rules,
                                   call.acknowledge_later());
  return {};
}

Status delete_acl(Call& call) {
  std::optional<RuleScope> scope;
  if (const std::string_view resource = call.read.text_or("resource", ""); !resource.empty()) {
    Result<RuleScope> named = read_scope(resource, call.read.text_or("policyType", ""));
    if (!named) return named.error();
    scope = std::move(*named);
  }
  call.broker().accounts.erase_rules(call.caller(), subject_of(call), scope,
                                     call.acknowledge_later());
  return {};
}

Status get_acl(Call& call) {
  const auto account = call.broker().accounts.find(call.caller(), subject_of(call));
  if (!account) return account.error();
  const std::optional<Account>& found = *account;
  if (!found) return Error{Cause::forbidden, "no user has this subject. Write it as in User:shop."};
  if (found->rules.empty()) return call.acknowledge();
  return reply_with_object(call, [&](JsonWriter& json) { write_acl(json, *found); });
}

/// Answers with an array, to which `write` may add an entry for each account. The dashboard fails
/// on a reply with no body, so even an empty array is sent.
Status reply_with_list(Call& call, std::function<void(JsonWriter&, Account&)> write) {
  const auto answer = call.on_value(reply_with_body);
  call.broker().accounts.list(call.caller(),
                              [answer, write = std::move(write)](Result<std::vector<Account>> all) {
                                if (!all) return answer(Result<std::string>{all.error()});
                                std::string body;
                                JsonWriter json{body};
                                json.begin_array();
                                for (Account& account : *all) write(json, account);
                                json.end_array();
                                answer(Result<std::string>{std::move(body)});
                              });
  return {};
}

Status list_users(Call& call) {
  return reply_with_list(call, [filter = std::string{call.read.text_or("filter", "")}](
                                   JsonWriter& json, const Account& account) {
    if (account.name.find(filter) == std::string::npos) return;
    write_user(json.begin_object(), account);
    json.end_object();
  });
}

Status list_acls(Call& call) {
  return reply_with_list(call, [subject = std::string{call.read.text_or("subjectFilter", "")},
                                resource = std::string{call.read.text_or("resourceFilter", "")}](
                                   JsonWriter& json, Account& account) {
    if ((std::string{subject_prefix} + account.name).find(subject) == std::string::npos) return;
    std::erase_if(account.rules, [&](const AccessRule& rule) {
      return resource_text(rule.scope).find(resource) == std::string::npos;
    });
    if (account.rules.empty()) return;
    write_acl(json.begin_object(), account);
    json.end_object();
  });
}

Status copy_accounts(Call& call, const requests::CopyAccounts& request) {
  Accounts& accounts = call.broker().accounts;
  // The version is read first, so a change that the list misses is fetched the next time.
  const Result<std::uint64_t> changes = accounts.version(call.caller());
  if (!changes) return changes.error();
  const std::string version = fmt::format("{}-{}", call.context.started, *changes);
  if (request.known_version == version)
    return call.reply_with(requests::CopyAccounts::Reply{version, {}});

  const auto answer = call.on_value([version](const Responder& to, const std::string& body) {
    return to.reply_with(requests::CopyAccounts::Reply{version, body});
  });
  accounts.list(call.caller(), [answer](const Result<std::vector<Account>>& all) {
    answer(all ? Result<std::string>{write_accounts(*all)} : all.error());
  });
  return {};
}

}  // namespace

void add_account_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::create_user, with_body<put_user<&Accounts::create>>);
  dispatcher.on(RequestCode::update_user, with_body<put_user<&Accounts::update>>);
  dispatcher.on(RequestCode::delete_user, delete_user);
  dispatcher.on(RequestCode::get_user, get_user);
  dispatcher.on(RequestCode::list_users, list_users);
  dispatcher.on(RequestCode::create_acl, with_body<put_acl>);
  dispatcher.on(RequestCode::update_acl, with_body<put_acl>);
  dispatcher.on(RequestCode::delete_acl, delete_acl);
  dispatcher.on(RequestCode::get_acl, get_acl);
  dispatcher.on(RequestCode::list_acls, list_acls);
  dispatcher.on<copy_accounts>();
  dispatcher.on<put_keel_user>();
}

}  // namespace keel::remoting
