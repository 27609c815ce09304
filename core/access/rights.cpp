#include "access/rights.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <keel/names.hpp>

#include "common/name_patterns.hpp"
#include "common/networks.hpp"
#include "common/system_topics.hpp"

namespace keel::access {
namespace {

bool covers(std::span<const std::string> patterns, std::string_view name) {
  // Nothing longer can exist, and a zero byte would cut the name short.
  return is_valid_name(name, max_topic_bytes) && matches_patterns(patterns, std::string{name});
}

bool may_on_group(const UserRights& rights, Action action, std::string_view group) {
  if (covers(rights.manage_groups, group)) return true;
  return action != Action::manage && (group == tools_group || covers(rights.groups, group));
}

bool may_on_topic(const UserRights& rights, Action action, std::string_view topic) {
  if (const auto group = group_of_topic(topic)) {
    return group != tools_group && may_on_group(rights, action, *group);
  }
  // It holds messages of every topic, so no pattern with an exception may reach it.
  if (topic == undecided_topic) {
    return action != Action::publish && action != Action::manage &&
           std::ranges::find(rights.subscribe, topic) != rights.subscribe.end();
  }
  if (covers(rights.manage_topics, topic)) return true;
  const bool observes = action == Action::observe;
  return ((observes || action == Action::publish) && covers(rights.publish, topic)) ||
         ((observes || action == Action::consume) && covers(rights.subscribe, topic));
}

std::string place_of(const RightsHolder& user) {
  if (user.source == UserSource::plugin) return "in its authenticator";
  if (user.source == UserSource::log) return fmt::format("with `keel user set {}`", user.name);
  return fmt::format("under [users.{}]", user.name);
}

Error refuse(const RightsHolder& user, std::string_view deed, std::string_view name,
             std::string_view key) {
  return {Cause::forbidden, fmt::format(R"(user "{0}" may not {1} "{2:.200}". Add it to {3} {4}.)",
                                        user.name, deed, name, key, place_of(user))};
}

Error refuse_group(const RightsHolder& user, Action action, std::string_view group) {
  return action == Action::manage ? refuse(user, "change group", group, "manage_groups")
                                  : refuse(user, "use group", group, "groups");
}

Error refuse_topic(const RightsHolder& user, Action action, std::string_view topic) {
  if (const auto group = group_of_topic(topic)) return refuse_group(user, action, *group);
  if (action == Action::manage) return refuse(user, "change topic", topic, "manage_topics");
  if (action == Action::publish) return refuse(user, "send to topic", topic, "publish");
  return refuse(user, "read topic", topic, "subscribe");
}

}  // namespace

Status authorize_by_rights(const RightsHolder& user, const Need& need) {
  const UserRights& rights = user.rights;
  const auto& [action, topic, group, verbs] = need;
  if (action == Action::connect) return {};
  const bool is_observer =
      rights.observe || !rights.manage_topics.empty() || !rights.manage_groups.empty();
  if (action == Action::observe && is_observer) return {};
  if (!topic && !group) {
    return Error{Cause::forbidden,
                 fmt::format(R"(user "{0}" may not do this. It takes {1} = true {2}.)", user.name,
                             action == Action::observe ? "observe" : "admin", place_of(user))};
  }
  if (topic && !may_on_topic(rights, action, *topic)) return refuse_topic(user, action, *topic);
  if (!group || may_on_group(rights, action, *group)) return {};
  return refuse_group(user, action, *group);
}

Status check_address(const RightsHolder& user, const IpEndpoint& from) {
  if (covers_address(user.rights.addresses, from)) return {};
  return Error{
      Cause::forbidden,
      fmt::format(R"(user "{0}" may not connect from this address. Add it to addresses {1}.)",
                  user.name, place_of(user))};
}

std::string example_name(std::string_view pattern) {
  std::string name;
  for (; !pattern.empty(); pattern.remove_prefix(1)) {
    const std::size_t set_end = pattern.front() == '[' ? pattern.find(']') : 0;
    if (set_end > 1 && set_end != std::string_view::npos) {
      name += pattern[1] == '!' ? '|' : pattern[1];
      pattern.remove_prefix(set_end);
    } else {
      name += pattern.front() == '*' || pattern.front() == '?' ? '|' : pattern.front();
    }
  }
  return name;
}

std::vector<std::string> example_names(const UserRights& rights, const Need& need) {
  std::vector<std::string> names;
  const auto add = [&](const std::vector<std::string>& patterns) {
    for (const std::string& pattern : patterns) {
      if (!pattern.starts_with('!')) names.push_back(example_name(pattern));
    }
  };
  add(need.topic ? rights.manage_topics : rights.manage_groups);
  if (need.action == Action::manage) return names;
  if (!need.topic) add(rights.groups);
  if (need.topic && need.action != Action::consume) add(rights.publish);
  if (need.topic && need.action != Action::publish) add(rights.subscribe);
  return names;
}

}  // namespace keel::access
