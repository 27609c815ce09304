#include "admin/survey.hpp"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <keel/names.hpp>

#include "admin/attributes.hpp"
#include "admin/nodes.hpp"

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

Status survey_groups(Cluster& cluster, const Broker& broker, Survey& survey) {
  const Result<Listing> groups = cluster.groups_on(broker);
  if (!groups) return groups.error();
  for (const auto& [name, settings] : *groups) {
    if (name == tools_group) continue;
    Survey::GroupOnBroker on_broker{broker.name, listed_attribute(settings, "keel.allocator"),
                                    lite_parent_of(settings)};
    const auto live = cluster.read(broker, requests::ConsumerConnections{name});
    if (!live && live.error().cause != Cause::not_found) return live.error();
    if (live) {
      on_broker.members = from_dialect((*live)["connectionSet"]);
      on_broker.is_broadcasting = (*live)["messageModel"].text() == "BROADCASTING";
    }
    auto positions = positions_of(cluster, {broker}, name);
    if (!positions) return positions.error();
    survey.groups[name].on_brokers.push_back(std::move(on_broker));
    survey.groups[name].positions.merge(*positions);
  }
  return {};
}

}  // namespace

Result<Survey> take_survey(Cluster& cluster) {
  Result<Health> health = check_health(cluster, Detail::full);
  if (!health) return health.error();
  Survey survey{std::move(health->replicas)};
  for (Json& replica : survey.replicas) {
    if (replica["state"] != "up") continue;
    const Broker broker{replica["broker"], replica["cluster"], replica["address"]};
    replica["plugin_faults"] = plugin_faults_of(cluster, broker);
    if (replica["role"] != "master") continue;
    Result<Survey::Master> master = survey_master(cluster, broker);
    if (!master) return master.error();
    survey.masters.emplace(broker.name, std::move(*master));
    if (const Status read = survey_groups(cluster, broker, survey); !read) return read.error();
    const auto retention = retention_on(cluster, {broker});
    if (!retention) return retention.error();
    survey.retention.insert(survey.retention.end(), retention->begin(), retention->end());
  }
  return survey;
}

}  // namespace keel::admin
