#include "admin/groups.hpp"

#include <fmt/core.h>

#include <keel/names.hpp>
#include <keel/services/lite_topics.hpp>

#include "admin/attributes.hpp"
#include "admin/dead_letters.hpp"
#include "admin/progress.hpp"
#include "admin/retention.hpp"
#include "admin/topics.hpp"
#include "client/queue_json.hpp"
#include "common/system_topics.hpp"

namespace keel::admin {
namespace {

struct MemberList {
  struct Member {
    Json description;
    /// A broker to which this member is connected.
    Broker broker;
    /// A gRPC consumer owns no queues, and cannot be asked about any.
    bool uses_grpc = false;
  };

  /// By client id.
  std::map<std::string, Member> members;
  /// By topic.
  std::map<std::string, Json> subscriptions;
};

Result<MemberList> members_of(Cluster& cluster, const std::vector<Broker>& brokers,
                              const std::string& group) {
  MemberList member_list;
  for (const Broker& broker : brokers) {
    const auto live = cluster.read(broker, requests::ConsumerConnections{group});
    if (!live && live.error().cause == Cause::not_found) continue;
    if (!live) return live.error();
    for (const JsonValue member : (*live)["connectionSet"].items()) {
      const Json description{{"client_id", member["clientId"].text()},
                             {"address", member["clientAddr"].text()},
                             {"language", member["language"].text()}};
      member_list.members.emplace(
          member["clientId"].text(),
          MemberList::Member{description, broker,
                             member["keelProtocol"].text().starts_with("grpc")});
    }
    for (const auto& [topic, filter] : (*live)["subscriptionTable"].members()) {
      if (topic.text().starts_with(retry_prefix)) continue;
      member_list.subscriptions.emplace(topic.text(),
                                        Json{{"topic", topic.text()},
                                             {"filter_type", filter["expressionType"].text()},
                                             {"filter", filter["subString"].text()}});
    }
  }
  return member_list;
}

/// Members allocate for themselves, so only they know. One that does not say owns nothing here.
std::map<Queue, Json> owners_of(Cluster& cluster, const MemberList& member_list,
                                const std::string& group) {
  std::map<std::string, std::future<Result<JsonDocument>>> answers;
  for (const auto& member : member_list.members) {
    if (member.second.uses_grpc) continue;
    const requests::AskMember request{group, member.first};
    answers[member.first] =
        cluster.session().begin(member.second.broker.address, request, remoting::read_body);
  }
  std::map<Queue, Json> owners;
  for (auto& [id, answer] : answers) {
    const Result<JsonDocument> info = answer.get();
    if (!info) {
      cluster.session().report(
          {info.error().cause, fmt::format("member \"{}\" does not say which queues it owns: {}",
                                           id, info.error().message)});
      continue;
    }
    for (const auto& [queue, state] : (*info)["mqTable"].members()) {
      if (state["droped"].as<bool>() != true) owners[client::queue_from_json(queue)].push_back(id);
    }
  }
  return owners;
}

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

/// Apache's brokers replace all settings, so the unchanged ones are sent too. Attributes are edits.
Json changed_settings(Json settings, const GroupChange& change) {
  settings["groupName"] = change.name;
  if (change.enabled) settings["consumeEnable"] = *change.enabled;
  if (change.broadcast) settings["consumeBroadcastEnable"] = *change.broadcast;
  if (change.fifo) settings["consumeMessageOrderly"] = *change.fifo;
  if (change.max_retries) settings["retryMaxTimes"] = *change.max_retries;
  const Json known = settings.value("attributes", Json::object());
  Json edits = Json::object();
  if (change.allocator) {
    edits[change.allocator->empty() ? "-keel.allocator" : "+keel.allocator"] = *change.allocator;
  }
  if (change.start) edits["+keel.start"] = *change.start;
  const auto edit = [&](const char* attribute, const std::string& value) {
    if (!value.empty()) edits[fmt::format("+{}", attribute)] = value;
    if (value.empty() && known.contains(attribute)) edits[fmt::format("-{}", attribute)] = "";
  };
  if (change.lite_parent) {
    edit(lite_attribute::parent, *change.lite_parent);
    if (!change.lite_parent->empty())
      settings["consumeMessageOrderly"] = change.fifo.value_or(true);
  }
  if (change.lite_model) {
    edit(lite_attribute::model, change.lite_model == "exclusive" ? "Exclusive" : "Shared");
    edit(lite_attribute::wildcard, change.lite_model == "wildcard" ? "true" : "");
  }
  if (const auto& time = change.dead_letter_retention.time)
    edit(retention_attribute::dead_letter_time, *time);
  if (const auto& size = change.dead_letter_retention.size)
    edit(retention_attribute::dead_letter_size, *size);
  settings["attributes"] = edits;
  return settings;
}

Status check_lite_parent(Cluster& cluster, const std::vector<Broker>& brokers,
                         const std::string& parent) {
  for (const Broker& broker : brokers) {
    const Result<Listing> topics = cluster.topics_on(broker);
    if (!topics) return topics.error();
    if (has_lite_parent(*topics, parent)) return {};
  }
  return Error{Cause::invalid_argument,
               fmt::format("there is no topic \"{0}\" of type lite. Run `keel topic create {0} "
                           "--message-type lite` first.",
                           parent)};
}

/// A change of a group on one broker group.
struct GroupStep {
  Broker broker;
  /// Null if the group is new there.
  Json settings;
  GroupChange change;
};

Attributes attributes_in(const Json& settings) {
  return settings.is_null() ? Attributes{} : settings.value("attributes", Attributes{});
}

/// A broker group that gained the group without its retention would delete dead letters early.
Status inherit_dead_letter_retention(std::vector<GroupStep>& steps, const GroupChange& change) {
  std::vector<Attributes> holders;
  for (const GroupStep& step : steps) {
    if (step.settings.is_null()) continue;
    holders.push_back(attributes_in(step.settings));
    change_dead_letter_retention(holders.back(), change.dead_letter_retention);
  }
  for (GroupStep& step : steps) {
    if (!step.settings.is_null()) continue;
    Result<Attributes> shared =
        shared_retention(holders, fmt::format("the dead letters of group \"{}\"", change.name));
    if (!shared) return shared.error();
    RetentionChange& own = step.change.dead_letter_retention;
    if (auto time = shared->extract(retention_attribute::dead_letter_time))
      own.time = time.mapped();
    if (auto size = shared->extract(retention_attribute::dead_letter_size))
      own.size = size.mapped();
  }
  return {};
}

/// What the step does to the group's dead-letter topic.
TopicStep dead_letter_step(Cluster& cluster, const GroupStep& step) {
  const TopicConfig before =
      dead_letter_topic_on(cluster, step.broker, step.change.name).value_or(TopicConfig{});
  TopicConfig after = before;
  const auto& [time, size] = step.change.dead_letter_retention;
  if (time) after.attributes[retention_attribute::time] = *time;
  if (size) after.attributes[retention_attribute::size] = *size;
  return {step.broker, before, after};
}

Result<std::vector<GroupStep>> plan_group_steps(Cluster& cluster,
                                                const std::vector<Broker>& brokers,
                                                const GroupChange& change) {
  std::vector<GroupStep> steps;
  for (const Broker& broker : brokers) {
    Result<Listing> groups = cluster.groups_on(broker);
    if (!groups) return groups.error();
    const Json& settings = (*groups)[change.name];
    if (change.lite_model && change.lite_parent.value_or(lite_parent_of(settings)).empty()) {
      return Error{Cause::invalid_argument,
                   "--lite-model needs a parent topic. Add --lite-parent."};
    }
    steps.push_back({broker, settings, change});
  }
  if (Status inherited = inherit_dead_letter_retention(steps, change); !inherited)
    return inherited.error();
  if (!change.dead_letter_retention.is_set()) return steps;
  std::vector<TopicStep> of_dead_letters;
  of_dead_letters.reserve(steps.size());
  for (const GroupStep& step : steps) of_dead_letters.push_back(dead_letter_step(cluster, step));
  const Result<std::size_t> first =
      check_retention_steps(cluster, dead_letter_topic(change.name), of_dead_letters, change.force);
  if (!first) return first.error();
  std::swap(steps.front(), steps.at(*first));
  return steps;
}

/// Asking for the one group would create it on Apache's brokers, so only a user who may not list
/// them all does that.
Result<Listing> groups_including(Cluster& cluster, const Broker& broker, const std::string& name) {
  Result<Listing> all = cluster.groups_on(broker);
  if (all || all.error().cause != Cause::forbidden) return all;
  const auto one = cluster.read(broker, requests::GetGroupConfig{name});
  if (!one) return one.error();
  return Listing{{name, from_dialect(one->root())}};
}

std::int64_t waiting_retries(const std::map<Queue, QueuePosition>& positions) {
  std::int64_t count = 0;
  for (const auto& [queue, position] : positions) count += position.waiting_retries;
  return count;
}

/// Retries and dead letters may be the only copies left of their messages.
Status check_unused(Cluster& cluster, const Group& group, const std::string& name) {
  if (Status stopped = check_stopped(cluster, group, name); !stopped) return stopped;
  auto positions = positions_of(cluster, group.brokers, name);
  if (!positions) return positions.error();
  std::erase_if(*positions, [&](const auto& one) { return one.first.topic != retry_topic(name); });
  if (const std::int64_t retries = total_lag(*positions) + waiting_retries(*positions)) {
    return Error{Cause::forbidden,
                 fmt::format("group \"{}\" has {} retries or redriven messages that it has not "
                             "consumed. Let it consume them, or add --force.",
                             name, retries)};
  }
  const Result<std::int64_t> dead = count_dead_letters(cluster, name);
  if (!dead || *dead == 0) return dead ? Status{} : dead.error();
  return Error{
      Cause::forbidden,
      fmt::format("group \"{}\" has {} dead letters. Redrive them, or add --force.", name, *dead)};
}

}  // namespace

Result<Group> find_group(Cluster& cluster, const std::string& name, Replica replica) {
  if (const Status valid = client::check_name("group", name); !valid) return valid.error();
  const auto brokers = cluster.brokers(replica);
  if (!brokers) return brokers.error();
  Group group;
  for (const Broker& broker : *brokers) {
    const Result<Listing> groups = groups_including(cluster, broker, name);
    if (!groups) return groups.error();
    if (!groups->contains(name)) continue;
    group.brokers.push_back(broker);
    group.settings.push_back(groups->at(name));
  }
  if (!group.brokers.empty()) return group;
  return Error{Cause::no_such_group,
               fmt::format("group \"{}\" does not exist. See `keel group list`.", name)};
}

Status check_stopped(Cluster& cluster, const Group& group, const std::string& name) {
  const Result<MemberList> member_list = members_of(cluster, group.brokers, name);
  if (!member_list || member_list->members.empty())
    return member_list ? Status{} : member_list.error();
  return Error{Cause::forbidden,
               fmt::format("group \"{}\" has running members, such as \"{}\". Stop them first.",
                           name, member_list->members.begin()->first)};
}

Result<Json> set_group(Cluster& cluster, const GroupChange& change) {
  if (const Status valid = client::check_name("group", change.name); !valid) return valid.error();
  const auto brokers = cluster.brokers(Replica::master);
  if (!brokers) return brokers.error();
  if (const std::string parent = change.lite_parent.value_or(""); !parent.empty()) {
    if (Status found = check_lite_parent(cluster, *brokers, parent); !found) return found.error();
  }
  const auto steps = plan_group_steps(cluster, *brokers, change);
  if (!steps) return steps.error();
  Json done = Json::array();
  for (const GroupStep& step : *steps) {
    const std::string body = to_text(changed_settings(step.settings, step.change));
    const Status put =
        cluster.change(step.broker, requests::Plain{RequestCode::update_group, body});
    if (!put) return steps->size() == 1 ? put.error() : stopped_at(step.broker, put.error(), done);
    done.push_back(step.broker.name);
  }
  return Json{{"group", change.name}, {"brokers", done}};
}

Result<Json> delete_group(Cluster& cluster, const std::string& name, bool force) {
  const Result<Group> group = find_group(cluster, name, Replica::master);
  if (!group) return group.error();
  if (const Status unused = force ? Status{} : check_unused(cluster, *group, name); !unused) {
    return unused.error();
  }
  // These go first, so that after a failure the group is still there to delete again.
  for (const std::string& topic : {retry_topic(name), dead_letter_topic(name)}) {
    const Result<Json> deleted = delete_topic(cluster, topic);
    if (!deleted && deleted.error().cause != Cause::no_such_topic) return deleted;
  }
  for (const Broker& broker : group->brokers) {
    const Status deleted = cluster.change(broker, requests::DeleteGroup{name});
    if (!deleted) return deleted.error();
  }
  return Json{{"group", name}, {"brokers", names_json(group->brokers)}};
}

Result<Json> list_groups(Cluster& cluster, bool with_system) {
  const auto brokers = cluster.brokers(Replica::master_or_slave);
  if (!brokers) return brokers.error();
  std::map<std::string, std::vector<Broker>> holders;
  for (const Broker& broker : *brokers) {
    const Result<Listing> groups = cluster.groups_on(broker);
    if (!groups) return groups.error();
    for (const auto& [name, settings] : *groups) {
      if (with_system || !is_system_group(name)) holders[name].push_back(broker);
    }
  }
  Json rows = Json::array();
  for (const auto& [name, its_brokers] : holders) {
    const Result<MemberList> member_list = members_of(cluster, its_brokers, name);
    if (!member_list) return member_list.error();
    const auto positions = positions_of(cluster, its_brokers, name);
    if (!positions) return positions.error();
    rows.push_back({{"group", name},
                    {"member_count", member_list->members.size()},
                    {"lag", total_lag(*positions)}});
  }
  return rows;
}

Result<Json> describe_group(Cluster& cluster, const std::string& name) {
  const Result<Group> group = find_group(cluster, name, Replica::master_or_slave);
  if (!group) return group.error();
  const Result<MemberList> member_list = members_of(cluster, group->brokers, name);
  if (!member_list) return member_list.error();
  const auto positions = positions_of(cluster, group->brokers, name);
  if (!positions) return positions.error();
  const Result<std::int64_t> dead = count_dead_letters(cluster, name);
  if (!dead) return dead.error();

  Json report{{"group", name},
              {"lag", total_lag(*positions)},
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
  for (const auto& [id, member] : member_list->members)
    report["members"].push_back(member.description);
  for (const auto& [topic, filter] : member_list->subscriptions)
    report["subscriptions"].push_back(filter);
  std::map<Queue, Json> owners = owners_of(cluster, *member_list, name);
  for (const auto& [queue, position] : *positions) {
    report["queues"].push_back(
        {{"topic", queue.topic},
         {"broker", queue.broker},
         {"queue", queue.id},
         {"offset", position.offset},
         {"end", position.end},
         {"lag", position.lag()},
         {"owners", owners.contains(queue) ? owners[queue] : Json::array()}});
  }
  if (Status added = describe_retention(cluster, group->brokers, name, report); !added) {
    return added.error();
  }
  return report;
}

}  // namespace keel::admin
