#include "admin/groups.hpp"

#include <fmt/core.h>

#include <keel/services/lite_topics.hpp>
#include <set>

#include "admin/attributes.hpp"
#include "admin/dead_letters.hpp"
#include "admin/group_members.hpp"
#include "admin/own_retention.hpp"
#include "admin/retention.hpp"
#include "admin/summaries.hpp"
#include "common/system_topics.hpp"
#include "remoting/requests/summaries.hpp"

namespace keel::admin {
namespace {

/// A list is shown again every few seconds, so it must not wait long for a frozen member.
constexpr client::Duration patience_of_lists{500};

Json settings_json(const Broker& broker, const Json& settings) {
  const Json attributes = settings.value("attributes", Json::object());
  Json row{{"broker", broker.name},
           {"enabled", settings.value("consumeEnable", true)},
           {"broadcast", settings.value("consumeBroadcastEnable", true)},
           {"fifo", settings.value("consumeMessageOrderly", false)},
           {"max_retries", settings.value("retryMaxTimes", 0)},
           {"allocator", attributes.value("keel.allocator", Json{})},
           {"start", attributes.value("keel.start", "rocketmq")}};
  if (attributes.contains("keel.filter")) row["filter"] = attributes["keel.filter"];
  if (lite_parent_of(settings).empty()) return row;
  const bool is_exclusive = attributes.value(lite_attribute::model, "") == "Exclusive";
  row["lite_parent"] = lite_parent_of(settings);
  row["lite_model"] = is_exclusive ? "exclusive" : "shared";
  if (attributes.contains(lite_attribute::wildcard)) row["lite_model"] = "wildcard";
  return row;
}

/// Asking for the one group would create it on Apache's brokers, so only a user who may not list
/// them all does that.
Result<Json> settings_from_listing(Cluster& cluster, const Broker& broker,
                                   const std::string& name) {
  Result<Listing> all = cluster.groups_on(broker);
  if (all) return std::move((*all)[name]);
  if (all.error().cause != Cause::forbidden) return all.error();
  const auto one = cluster.read(broker, requests::GetGroupConfig{name});
  if (!one) return one.error();
  return from_dialect(one->root());
}

/// Apache's brokers have to be asked about each group.
Result<std::map<std::string, GroupFigures>> ask_about_each_group(Cluster& cluster,
                                                                 const Broker& broker,
                                                                 bool with_system) {
  const Result<Listing> groups = cluster.groups_on(broker);
  if (!groups) return groups.error();
  std::map<std::string, GroupFigures> all;
  for (const auto& [name, settings] : *groups) {
    if (!with_system && is_system_group(name)) continue;
    const Result<MemberList> member_list = members_of(cluster, {broker}, name);
    if (!member_list) return member_list.error();
    const auto positions = positions_of(cluster, {broker}, name);
    if (!positions) return positions.error();
    GroupFigures& figures = all[name] = {.lag = total_lag(*positions)};
    for (const auto& [id, member] : member_list->members) figures.members.push_back(id);
  }
  return all;
}

/// Adds the same group's figures from another broker group. A sum with an unknown part is unknown.
void add_figures(GroupFigures& sum, const GroupFigures& more) {
  sum.members.insert(sum.members.end(), more.members.begin(), more.members.end());
  if (sum.lag && more.lag) *sum.lag += *more.lag;
  if (!more.lag) sum.lag.reset();
  if (sum.dead_letters && more.dead_letters) *sum.dead_letters += *more.dead_letters;
  if (!more.dead_letters) sum.dead_letters.reset();
}

Json listed_group_json(const std::string& name, const GroupFigures& figures) {
  const std::set<std::string_view> members{figures.members.begin(), figures.members.end()};
  return {{"group", name},
          {"member_count", figures.lag ? Json(members.size()) : Json{}},
          {"lag", figures.lag ? Json(figures.lag->messages) : Json{}},
          {"lag_seconds", figures.lag ? figures.lag->seconds_json() : Json{}},
          {"dead_letters", figures.dead_letters ? Json(*figures.dead_letters) : Json{}}};
}

Json positions_json(const Positions& positions, const MemberList& member_list) {
  Json rows = Json::array();
  for (const auto& [queue, position] : positions) {
    rows.push_back({{"topic", queue.topic},
                    {"broker", queue.broker},
                    {"queue", queue.id},
                    {"offset", position.offset},
                    {"end", position.end},
                    {"lag", position.lag()},
                    {"lag_seconds", position.lag_figures().seconds_json()}});
    rows.back().update(owners_json(member_list, queue, position));
  }
  return rows;
}

}  // namespace

Result<Json> group_settings_on(Cluster& cluster, const Broker& broker, const std::string& name) {
  const auto found = cluster.read(broker, requests::FindGroup{name});
  if (found) return from_dialect(found->root());
  if (found.error().cause == Cause::no_such_group) return Json{};
  if (found.error().cause != Cause::unsupported) return found.error();
  return settings_from_listing(cluster, broker, name);
}

Result<Group> find_group(Cluster& cluster, const std::string& name, Replica replica) {
  if (const Status valid = client::check_name("group", name); !valid) return valid.error();
  const auto brokers = cluster.brokers(replica);
  if (!brokers) return brokers.error();
  Group group;
  for (const Broker& broker : *brokers) {
    Result<Json> settings = group_settings_on(cluster, broker, name);
    if (!settings) return settings.error();
    if (settings->is_null()) continue;
    group.brokers.push_back(broker);
    group.settings.push_back(std::move(*settings));
  }
  if (!group.brokers.empty()) return group;
  return Error{Cause::no_such_group,
               fmt::format("group \"{}\" does not exist. See `keel group list`.", name)};
}

Result<Json> list_groups(Cluster& cluster, bool with_system) {
  const auto brokers = cluster.brokers(Replica::master_or_slave);
  if (!brokers) return brokers.error();
  std::map<std::string, GroupFigures> sums;
  for (const Broker& broker : *brokers) {
    auto figures = group_figures_on(cluster, broker);
    if (!figures && figures.error().cause == Cause::unsupported)
      figures = ask_about_each_group(cluster, broker, with_system);
    if (!figures) return figures.error();
    sums.merge(*figures);
    // Merging leaves behind the groups that an earlier broker group has too.
    for (const auto& [name, more] : *figures) add_figures(sums.at(name), more);
  }
  Json rows = Json::array();
  for (const auto& [name, figures] : sums) {
    if (with_system || !is_system_group(name)) rows.push_back(listed_group_json(name, figures));
  }
  return rows;
}

Result<Json> describe_group(Cluster& cluster, const std::string& name, Detail detail) {
  const Result<Group> group = find_group(cluster, name, Replica::master_or_slave);
  if (!group) return group.error();
  Result<MemberList> member_list = members_of(cluster, group->brokers, name);
  if (!member_list) return member_list.error();
  const auto positions = positions_of(cluster, group->brokers, name);
  if (!positions) return positions.error();
  const Result<std::int64_t> dead = count_dead_letters(cluster, name);
  if (!dead) return dead.error();

  const LagFigures lag = total_lag(*positions);
  Json report{{"group", name},
              {"lag", lag.messages},
              {"lag_seconds", lag.seconds_json()},
              {"waiting_retries", waiting_retries(*positions)},
              {"dead_letters", *dead}};
  for (const char* table : {"settings", "members", "subscriptions", "queues"}) {
    report[table] = Json::array();
  }
  for (std::size_t i = 0; i < group->brokers.size(); ++i) {
    report["settings"].push_back(settings_json(group->brokers[i], group->settings[i]));
    report["settings"].back().update(dead_letter_retention_json(
        cluster, group->brokers[i], name, {.attributes = attributes_in(group->settings[i])}));
  }
  for (const auto& [topic, filter] : member_list->subscriptions)
    report["subscriptions"].push_back(filter);
  if (Status added = describe_retention(cluster, group->brokers, name, report); !added) {
    return added.error();
  }
  if (detail == Detail::brief) {
    report.erase("members");
    report.erase("queues");
    report["member_count"] = member_list->members.size();
    return report;
  }
  ask_for_queues(cluster, name, cluster.connection().timeout, *member_list);
  report["members"] = members_json(*member_list);
  report["queues"] = positions_json(*positions, *member_list);
  return report;
}

Result<Json> list_group_queues(Cluster& cluster, const std::string& name) {
  const Result<Group> group = find_group(cluster, name, Replica::master_or_slave);
  if (!group) return group.error();
  Result<MemberList> member_list = members_of(cluster, group->brokers, name);
  if (!member_list) return member_list.error();
  const auto positions = positions_of(cluster, group->brokers, name);
  if (!positions) return positions.error();
  ask_for_queues(cluster, name, patience_of_lists, *member_list);
  return positions_json(*positions, *member_list);
}

Result<Json> list_group_members(Cluster& cluster, const std::string& name) {
  const Result<Group> group = find_group(cluster, name, Replica::master_or_slave);
  if (!group) return group.error();
  Result<MemberList> member_list = members_of(cluster, group->brokers, name);
  if (!member_list) return member_list.error();
  ask_for_queues(cluster, name, patience_of_lists, *member_list);
  return members_json(*member_list);
}

}  // namespace keel::admin
