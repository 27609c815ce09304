#include "admin/survey.hpp"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <keel/names.hpp>

#include "admin/attributes.hpp"
#include "admin/nodes.hpp"
#include "admin/own_retention.hpp"
#include "admin/summary_pages.hpp"
#include "client/queue_json.hpp"

namespace keel::admin {
namespace {

Result<Survey::Master> survey_master(Cluster& cluster, const Broker& broker) {
  Result<Listing> topics = cluster.topics_on(broker);
  if (!topics) return topics.error();
  Survey::Master master{broker, std::move(*topics)};
  const auto loaded = cluster.read(broker, requests::Plain{RequestCode::keel_plugins});
  if (!loaded) return loaded.error().cause == Cause::unsupported ? Result{master} : loaded.error();
  for (const JsonValue plugin : (*loaded)["plugins"].items()) {
    if (plugin["kind"].text() != "allocator") continue;
    const Json traits{{"name", plugin["name"].text()},
                      {"version", plugin["version"].text()},
                      {"settings", from_dialect(plugin["settings"])}};
    const std::string aliases{plugin["aliases"].text()};
    for (const auto alias : absl::StrSplit(aliases, '|', absl::SkipEmpty{})) {
      master.allocators[std::string{alias}] = traits;
    }
    master.allocators[std::string{plugin["name"].text()}] = traits;
  }
  return master;
}

/// The reason of each stuck or disabled plugin, by its title. A slave calls filters too.
Json plugin_faults_of(Cluster& cluster, const Broker& replica) {
  Json faults = Json::object();
  const auto loaded = cluster.read(replica, requests::Plain{RequestCode::keel_plugins});
  if (!loaded) return faults;
  for (const JsonValue plugin : (*loaded)["plugins"].items()) {
    if (plugin["fault"].text().empty()) continue;
    faults[fmt::format("{}.{}", plugin["kind"].text(), plugin["name"].text())] =
        plugin["fault"].text();
  }
  return faults;
}

/// Gives the replica's retention rules. Apache's brokers tell nothing.
RetentionRules survey_archive(Cluster& cluster, const Json& replica, Survey& survey) {
  const Result<Keeping> keeping = keeping_on(cluster, {.address = replica["address"]});
  if (!keeping) return {};
  if (keeping->archive) {
    survey.archives.push_back({replica["broker"].get<std::string>(),
                               replica.value("replica", replica["id"].get<std::int64_t>()),
                               replica["role"] == "master", *keeping->archive});
  }
  return keeping->rules;
}

/// A replica that sees another archive than its broker group refuses the other requests.
void survey_refusing_archives(Cluster& cluster, Survey& survey) {
  for (const Json& replica : survey.replicas) {
    const bool uses_archive = std::ranges::any_of(survey.archives, [&](const Survey::Archive& one) {
      return replica["broker"] == one.broker;
    });
    if (replica["state"] != "up" && uses_archive) survey_archive(cluster, replica, survey);
  }
}

/// `live` is a broker's account of the group's members.
void add_members(JsonValue live, Survey::GroupOnBroker& on_broker) {
  if (live["connectionSet"].is_null()) return;
  on_broker.members = from_dialect(live["connectionSet"]);
  on_broker.is_broadcasting = live["messageModel"].text() == "BROADCASTING";
}

/// Apache's brokers have to be asked about each group.
Status survey_each_group(Cluster& cluster, const Broker& broker, const Listing& groups,
                         Survey& survey) {
  for (const auto& [name, settings] : groups) {
    Survey::Group& group = survey.groups.at(name);
    const auto live = cluster.read(broker, requests::ConsumerConnections{name});
    if (!live && live.error().cause != Cause::not_found) return live.error();
    if (live) add_members(live->root(), group.on_brokers.back());
    auto positions = positions_of(cluster, {broker}, name);
    if (!positions) return positions.error();
    group.positions.merge(*positions);
  }
  return {};
}

Status survey_groups(Cluster& cluster, const Broker& broker, Detail detail, Survey& survey) {
  Result<Listing> groups = cluster.groups_on(broker);
  if (!groups) return groups.error();
  groups->erase(std::string{tools_group});
  for (const auto& [name, settings] : *groups) {
    survey.groups[name].on_brokers.push_back(
        {.broker = broker.name,
         .allocator = listed_attribute(settings, "keel.allocator"),
         .lite_parent = lite_parent_of(settings),
         .filter = listed_attribute(settings, "keel.filter"),
         .dead_letter_retention =
             dead_letter_retention_of({.attributes = attributes_in(settings)})});
  }
  const auto add = [&](JsonValue entry) {
    const std::string name{entry["group"].text()};
    if (!groups->contains(name)) return Visit::proceed;
    Survey::Group& group = survey.groups.at(name);
    add_members(entry, group.on_brokers.back());
    add_positions(entry["offsetTable"], dead_letter_topic(name), group.positions);
    return Visit::proceed;
  };
  Status read =
      for_each_summary(cluster, broker, requests::SurveyGroups{detail == Detail::brief}, add);
  if (read || read.error().cause != Cause::unsupported) return read;
  return survey_each_group(cluster, broker, *groups, survey);
}

using MemberAnswers = std::map<std::string, std::future<Result<JsonDocument>>>;

/// Nobody is asked in a group whose members broadcast or use gRPC, since those own no queues.
MemberAnswers ask_members(Cluster& cluster, const Survey& survey, const std::string& name) {
  MemberAnswers answers;
  for (const Survey::GroupOnBroker& on_broker : survey.groups.at(name).on_brokers) {
    for (const Json& member : on_broker.members) {
      if (on_broker.is_broadcasting || member.value("keelProtocol", "").starts_with("grpc"))
        return {};
      const std::string id = member.value("clientId", "");
      if (answers.contains(id)) continue;
      answers[id] = cluster.session().begin(survey.masters.at(on_broker.broker).broker.address,
                                            requests::AskMember{name, id}, remoting::read_body);
    }
  }
  return answers;
}

std::set<Queue> owned_queues(MemberAnswers& answers,
                             std::chrono::steady_clock::time_point deadline) {
  std::set<Queue> owned;
  for (auto& [id, answer] : answers) {
    if (answer.wait_until(deadline) != std::future_status::ready) return {};
    const Result<JsonDocument> info = answer.get();
    if (!info) return {};
    for (const char* table : {"mqTable", "mqPopTable"}) {
      for (const auto& [queue, state] : (*info)[table].members()) {
        if (state["droped"].as<bool>() != true) owned.insert(client::queue_from_json(queue));
      }
    }
  }
  return owned;
}

void survey_owners(Cluster& cluster, Survey& survey) {
  std::map<std::string, MemberAnswers> answers;
  for (const auto& [name, group] : survey.groups)
    answers[name] = ask_members(cluster, survey, name);
  // A member that is frozen must not hold up the other checks.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{1};
  for (auto& [name, group] : survey.groups) group.owned = owned_queues(answers[name], deadline);
}

}  // namespace

Result<Survey> take_survey(Cluster& cluster, Detail detail) {
  Result<Health> health = check_health(cluster, Detail::full);
  if (!health) return health.error();
  Survey survey{.replicas = std::move(health->replicas),
                .member_findings = std::move(health->findings)};
  // The members that the name server does not list have their findings already.
  std::erase_if(survey.replicas.get_ref<Json::array_t&>(),
                [](const Json& row) { return row["id"].is_null(); });
  for (Json& replica : survey.replicas) {
    if (replica["state"] != "up") continue;
    const Broker broker{replica["broker"], replica["cluster"], replica["address"]};
    replica["plugin_faults"] = plugin_faults_of(cluster, broker);
    const RetentionRules rules = survey_archive(cluster, replica, survey);
    if (replica["role"] != "master") continue;
    Result<Survey::Master> master = survey_master(cluster, broker);
    if (!master) return master.error();
    master->retention_rules = rules;
    survey.masters.emplace(broker.name, std::move(*master));
    if (const Status read = survey_groups(cluster, broker, detail, survey); !read)
      return read.error();
    const auto retention = retention_on(cluster, {broker});
    if (!retention) return retention.error();
    survey.retention.insert(survey.retention.end(), retention->begin(), retention->end());
  }
  survey_refusing_archives(cluster, survey);
  if (detail == Detail::full) survey_owners(cluster, survey);
  return survey;
}

}  // namespace keel::admin
