#include "access/rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <keel/names.hpp>
#include <limits>
#include <tuple>

#include "access/rights.hpp"
#include "common/networks.hpp"
#include "common/rule_words.hpp"
#include "common/system_topics.hpp"
#include "common/user_rules.hpp"

namespace keel::access {
namespace {

struct Request {
  ResourceKind kind;
  std::string_view name;
  std::uint8_t verbs;
  const IpEndpoint& from;
};

/// Higher is more specific. Nothing if the rule is about something else.
std::optional<std::size_t> closeness(const RuleScope& scope, const Request& request) {
  if (scope.kind == ResourceKind::any) return 0;
  if (scope.kind != request.kind) return std::nullopt;
  std::string_view pattern = scope.pattern;
  if (!pattern.ends_with('*')) {
    return pattern == request.name ? std::optional{std::numeric_limits<std::size_t>::max()}
                                   : std::nullopt;
  }
  pattern.remove_suffix(1);
  return request.name.starts_with(pattern) ? std::optional{1 + pattern.size()} : std::nullopt;
}

/// Nothing if no rule matches.
std::optional<bool> decide(const Account& account, const Request& request) {
  // A custom rule beats a default one, then the more specific wins, and then a denial.
  std::optional<std::tuple<bool, std::size_t, bool>> best;
  for (const AccessRule& rule : account.rules) {
    if ((rule.verbs & (request.verbs | verb::all)) == 0) continue;
    const std::optional<std::size_t> close = closeness(rule.scope, request);
    if (!close || !covers_address(rule.addresses, request.from)) continue;
    best = std::max(best, {{!rule.scope.is_default, *close, !rule.allows}});
  }
  return best ? std::optional{!std::get<2>(*best)} : std::nullopt;
}

Status check(const Account& account, const Request& request, bool by_default = false) {
  if (decide(account, request).value_or(by_default)) return {};
  return Error{
      Cause::forbidden,
      fmt::format(R"(user "{}" lacks the action {} on "{:.200}". Allow it with `keel user )"
                  "set` or `mqadmin createAcl`.",
                  account.name, verb_words(request.verbs).front(),
                  resource_text({request.kind, std::string{request.name}}))};
}

std::uint8_t usual_verbs(const Need& need) {
  switch (need.action) {
    case Action::connect:
      return 0;
    case Action::observe:
      return need.topic || need.group ? verb::get : verb::get | verb::list;
    case Action::publish:
      return verb::publish;
    case Action::consume:
      return verb::subscribe;
    default:
      return verb::update;
  }
}

Status check_topic(const Account& account, Request request, bool by_default) {
  const bool is_send = request.verbs == verb::publish;
  // A retry topic counts as its group, whose consumers are the ones that send to it.
  if (request.name.starts_with(retry_prefix)) {
    return check(account,
                 {ResourceKind::group, request.name.substr(retry_prefix.size()),
                  is_send ? verb::subscribe : request.verbs, request.from},
                 by_default);
  }
  // RocketMQ lets every user answer a request.
  return check(account, request,
               by_default || (is_send && request.name.ends_with(reply_topic_suffix)));
}

/// `by_default` is the answer where no rule matches.
Status check_need(const Account& account, const IpEndpoint& from, const Need& need,
                  std::string_view cluster, bool by_default) {
  const std::uint8_t verbs = need.verbs != 0 ? need.verbs : usual_verbs(need);
  if (verbs == 0) return {};
  if (!need.topic && !need.group)
    return check(account, {ResourceKind::cluster, cluster, verbs, from}, by_default);
  Status allowed;
  if (need.topic)
    allowed = check_topic(account, {ResourceKind::topic, *need.topic, verbs, from}, by_default);
  if (allowed && need.group)
    allowed = check(account, {ResourceKind::group, *need.group, verbs, from}, by_default);
  return allowed;
}

bool grants_anything(const UserRights& rights) {
  return rights.observe || std::ranges::any_of(rights_lists, [&](const RightsList& list) {
           return list.member != &UserRights::addresses && !(rights.*list.member).empty();
         });
}

}  // namespace

Status check_rule(const AccessRule& rule) {
  constexpr std::size_t max_addresses = 64;
  std::string_view name = rule.scope.pattern;
  if (name.ends_with('*')) name.remove_suffix(1);
  const auto is_plain = [](char c) {
    return c > ' ' && c <= '~' && c != '*' && c != '"' && c != '\\';
  };
  const auto mistake = [&](std::string_view what) {
    return Error{Cause::forbidden,
                 fmt::format(R"(the rule for "{:.200}" {})", resource_text(rule.scope), what)};
  };
  if (rule.scope.pattern.empty() || name.size() > max_topic_bytes ||
      !std::ranges::all_of(name, is_plain)) {
    return mistake("can match nothing. Write a name, the start of a name and *, or * alone.");
  }
  if (rule.verbs == 0) {
    return mistake("has no action. Use Pub, Sub, Create, Update, Delete, Get, List or All.");
  }
  if (rule.addresses.size() > max_addresses) {
    return mistake(
        fmt::format("has over {} addresses. Use blocks such as 10.0.0.0/8.", max_addresses));
  }
  for (const std::string& address : rule.addresses) {
    if (address.size() <= 64 && Network::parse(address)) continue;
    return mistake(
        fmt::format(R"(lists the address "{:.64}". Write it as in 10.0.0.0/8.)", address));
  }
  return {};
}

Status authorize_by_rules(const Account& account, const IpEndpoint& from, const Need& need,
                          std::string_view cluster) {
  if (account.is_super) return {};
  if (!grants_anything(account.rights)) return check_need(account, from, need, cluster, false);
  Status by_rights = authorize_by_rights({account.name, UserSource::log, account.rights}, need);
  Status by_rules = check_need(account, from, need, cluster, by_rights.ok());
  return by_rules || by_rights ? by_rules : by_rights;
}

std::vector<std::string> example_names(const Account& account, const Need& need) {
  std::vector<std::string> names = example_names(account.rights, need);
  const std::uint8_t verbs = need.verbs != 0 ? need.verbs : usual_verbs(need);
  for (const AccessRule& rule : account.rules) {
    if (rule.allows && (rule.verbs & (verbs | verb::all)) != 0 &&
        rule.scope.kind == (need.topic ? ResourceKind::topic : ResourceKind::group))
      names.push_back(example_name(rule.scope.pattern));
  }
  return names;
}

}  // namespace keel::access
