// Problems in how a group's members are set up.

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <keel/names.hpp>
#include <set>

#include "admin/attributes.hpp"
#include "admin/findings.hpp"

namespace keel::admin {
namespace {

using Names = std::set<std::string>;

std::string listed(const Names& names) {
  constexpr std::size_t most_shown = 5;
  const std::size_t shown = std::min(names.size(), most_shown);
  const std::string first =
      absl::StrJoin(names.begin(), std::next(names.begin(), static_cast<int>(shown)), ", ");
  return shown == names.size() ? first : fmt::format("{} and {} more", first, names.size() - shown);
}

/// "A, B: one; C: other."
std::string contrasted(const std::map<std::string, Names>& holders) {
  return absl::StrJoin(holders, "; ",
                       [](std::string* out, const auto& entry) {
                         *out += fmt::format("{}: {}", listed(entry.second), entry.first);
                       }) +
         ".";
}

/// A group's members across its brokers.
struct MemberSummary {
  /// By what they subscribe to, in words.
  std::map<std::string, Names> by_subscriptions;
  /// The members among which its queues are shared.
  std::map<std::string, Names> sharers_by_topic;
  Names asking;
};

void enrol(const Json& member, MemberSummary& summary) {
  const std::string id = member.value("clientId", "");
  if (member.value("keelAsksForQueues", false)) summary.asking.insert(id);
  Names words;
  for (const Json& one : member.value("keelSubscriptions", Json::array())) {
    const std::string topic = one.value("topic", "");
    if (topic.starts_with(retry_prefix)) continue;
    const std::string filter = one.value("subString", "");
    words.insert(fmt::format("{} ({:.200})", topic, filter.empty() ? "*" : filter));
    if (!one.value("pops", false)) summary.sharers_by_topic[topic].insert(id);
  }
  if (!words.empty()) summary.by_subscriptions[absl::StrJoin(words, ", ")].insert(id);
}

MemberSummary summarize_members(const Survey::Group& group) {
  MemberSummary summary;
  for (const Survey::GroupOnBroker& on_broker : group.on_brokers) {
    if (on_broker.is_broadcasting) continue;  // Each reads every queue, in its own way.
    for (const Json& member : on_broker.members) enrol(member, summary);
  }
  return summary;
}

void check_ids(const std::string& subject, const Survey::Group& group, Findings& findings) {
  Names reported;
  for (const Survey::GroupOnBroker& on_broker : group.on_brokers) {
    std::map<std::string, Names> addresses;
    for (const Json& member : on_broker.members) {
      addresses[member.value("clientId", "")].insert(member.value("clientAddr", ""));
    }
    for (const auto& [id, its] : addresses) {
      if (its.size() == 1 || !reported.insert(id).second) continue;
      findings.push_back(
          {"duplicate client id", subject,
           fmt::format("{} is connected from {}. They take the same queues.", id, listed(its)),
           "Give each its own id. In Java, set a distinct instanceName, or none."});
    }
  }
}

void check_shares(const Survey& survey, const std::string& subject, const MemberSummary& summary,
                  Findings& findings) {
  for (const auto& [topic, sharers] : summary.sharers_by_topic) {
    int queues = 0;
    for (const auto& [name, master] : survey.masters) {
      if (master.topics.contains(topic))
        queues += master.topics.at(topic).value("readQueueNums", 0);
    }
    if (queues == 0 || std::ssize(sharers) <= queues) continue;
    findings.push_back(
        {"more consumers than queues", subject,
         fmt::format("{} members share the {} queues of {}, so {} get nothing.", sharers.size(),
                     queues, topic, std::ssize(sharers) - queues),
         fmt::format("Add queues with `keel topic update {} --queues N`, or run fewer members.",
                     topic)});
  }
}

void check_allocator(const Survey& survey, const std::string& name, const Survey::Group& group,
                     const MemberSummary& summary, Findings& findings) {
  std::map<std::string, Names> brokers_by_binding;
  std::string bound;
  for (const Survey::GroupOnBroker& on_broker : group.on_brokers) {
    const auto& loaded = survey.masters.at(on_broker.broker).allocators;
    const auto plugin = loaded.find(on_broker.allocator);
    brokers_by_binding[plugin == loaded.end() ? "none" : to_text(plugin->second)].insert(
        on_broker.broker);
    bound = std::max(bound, on_broker.allocator);
  }
  if (bound.empty()) return;
  if (brokers_by_binding.size() > 1) {
    findings.push_back(
        {"brokers disagree on the allocator", "group " + name, contrasted(brokers_by_binding),
         fmt::format("Give each the same [allocator.{1}], and run `keel group set {0} "
                     "--allocator {1}`.",
                     name, bound)});
  }
  Names ignoring;
  for (const auto& [topic, sharers] : summary.sharers_by_topic) {
    std::ranges::set_difference(sharers, summary.asking, std::inserter(ignoring, ignoring.end()));
  }
  if (ignoring.empty()) return;
  findings.push_back(
      {"allocator ignored", "group " + name,
       fmt::format("It is bound to {}, but these never ask a broker for their queues: {}.", bound,
                   listed(ignoring)),
       "In Java 5, call setClientRebalance(false). Other clients cannot use a bound allocator."});
}

void check_filter(const std::string& name, const Survey::Group& group, Findings& findings) {
  std::map<std::string, Names> brokers_by_filter;
  for (const Survey::GroupOnBroker& on_broker : group.on_brokers)
    brokers_by_filter[on_broker.filter.empty() ? "none" : on_broker.filter].insert(
        on_broker.broker);
  if (brokers_by_filter.size() < 2) return;
  findings.push_back(
      {"brokers disagree on the filter", "group " + name, contrasted(brokers_by_filter),
       fmt::format("Give each the same filter under [groups.{}], and restart it.", name)});
}

void check_lite_parent(const Survey& survey, const std::string& name, const Survey::Group& group,
                       Findings& findings) {
  const std::string& parent = group.on_brokers.front().lite_parent;
  const auto has_it = [&](const auto& one) { return has_lite_parent(one.second.topics, parent); };
  if (parent.empty() || std::ranges::any_of(survey.masters, has_it)) return;
  findings.push_back(
      {"missing lite parent", "group " + name,
       fmt::format("It reads the lite topics of {}, but no such topic has type lite.", parent),
       fmt::format("Run `keel topic create {} --message-type lite`, or `keel group set {} "
                   "--lite-parent TOPIC`.",
                   parent, name)});
}

}  // namespace

void check_members(const Survey& survey, Findings& findings) {
  for (const auto& [name, group] : survey.groups) {
    const std::string subject = "group " + name;
    const MemberSummary summary = summarize_members(group);
    if (summary.by_subscriptions.size() > 1) {
      findings.push_back({"different subscriptions", subject, contrasted(summary.by_subscriptions),
                          "A member that pulls skips, for the whole group, what it does not want, "
                          "and one that pops can wait for the others. Give them one "
                          "subscription, or a group each."});
    }
    check_ids(subject, group, findings);
    check_shares(survey, subject, summary, findings);
    check_allocator(survey, name, group, summary, findings);
    check_filter(name, group, findings);
    check_lite_parent(survey, name, group, findings);
  }
}

}  // namespace keel::admin
