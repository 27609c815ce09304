#include "admin/nodes.hpp"

#include <fmt/core.h>
#include "admin/missing_members.hpp"

namespace keel::admin {
namespace {

Json details_json(JsonValue table) {
  Json details = Json::object();
  for (const auto& [name, key] : {std::pair{"log_end", "commitLogMaxOffset"},
                                  {"sent", "msgPutTotalTodayNow"},
                                  {"delivered", "msgGetTotalTodayNow"},
                                  {"timers", "timerCongestNum"},
                                  {"disk_total_bytes", "keelDiskTotal"},
                                  {"disk_free_bytes", "keelDiskFree"},
                                  {"disk_reserve_bytes", "keelDiskReserve"}}) {
    if (const auto number = table[key].as<std::int64_t>()) details[name] = *number;
  }
  if (!table["keelIsDraining"].is_null()) {
    details["refusal"] =
        "it is being drained, so routes show none of its queues as writable. `keel cluster drain "
        "--undo` ends that.";
  }
  if (!table["keelRefusal"].is_null()) details["refusal"] = table["keelRefusal"].text();
  return details;
}

Json runtime_json(JsonValue table) {
  const auto number = [&](std::string_view key) {
    return table[key].as<std::int64_t>().value_or(0);
  };
  const std::string_view keel_version = table["keelVersion"].text();
  return {{"state", "up"},
          {"version", keel_version.empty()
                          ? fmt::format("RocketMQ {}", table["brokerVersionDesc"].text())
                          : fmt::format("Keel {}", keel_version)},
          {"started_at", time_json(client::Time{client::Duration{number("bootTimestamp")}})},
          {"log_bytes", number("commitLogMaxOffset") - number("commitLogMinOffset")}};
}

void add_runtime_info(Health& health, Json& row, JsonValue table, Detail detail) {
  row.update(runtime_json(table));
  if (detail == Detail::full) row.update(details_json(table));
  if (const JsonValue refusal = table["keelRefusal"]; !refusal.is_null()) {
    health.problems.push_back(fmt::format("broker {} refuses sends: {}",
                                          row["broker"].get<std::string>(), refusal.text()));
  }
}

void add_refused_master(Health& health, const RefusedMaster& master) {
  const Broker& broker = master.broker;
  const std::string subject = fmt::format("broker {} at {}", broker.name, broker.address);
  const std::string problem =
      fmt::format("{}: refused master. It says: {}", subject, master.reason);
  health.replicas.push_back({{"cluster", broker.cluster},
                             {"broker", broker.name},
                             {"id", nullptr},
                             {"role", nullptr},
                             {"address", broker.address},
                             {"state", "refused"},
                             {"problems", Json::array({problem})}});
  health.problems.push_back(problem);
  health.findings.push_back({"refused master", subject, "It says: " + master.reason,
                             "Do as it says. Until then it is in no route."});
}

}  // namespace

Result<Health> check_health(Cluster& cluster, Detail detail) {
  const auto refused = cluster.refused_masters();
  if (!refused) return refused.error();
  if (const auto any = cluster.brokers(Replica::master_or_slave); !any && refused->empty())
    return any.error();
  const Result<std::vector<BrokerSet>> sets = cluster.session().brokers();
  if (!sets) return sets.error();

  Health health{Json::array(), {}};
  // All at once, so that those which are down cost one timeout between them.
  std::vector<std::future<Result<JsonDocument>>> answers;
  for (const BrokerSet& set : *sets) {
    if (const auto master = client::address_of(set, Replica::master); !master) {
      health.problems.push_back(master.error().message);
    }
    for (const auto& [id, address] : set.addresses) {
      health.replicas.push_back({{"cluster", set.identity.cluster},
                                 {"broker", set.identity.name},
                                 {"id", id},
                                 {"role", id == master_id ? "master" : "slave"},
                                 {"address", address},
                                 {"state", "unreachable"}});
      answers.push_back(cluster.session().begin(address, requests::RuntimeInfo{.is_brief = true},
                                                remoting::read_body));
    }
  }
  for (std::size_t i = 0; i < answers.size(); ++i) {
    if (const Result<JsonDocument> info = answers[i].get()) {
      add_runtime_info(health, health.replicas[i], (*info)["table"], detail);
    } else if (info.error().cause == Cause::forbidden) {
      return info.error();
    } else {
      if (detail == Detail::full) health.replicas[i]["error"] = info.error().message;
      health.problems.push_back(info.error().message);
    }
  }
  add_missing_members(cluster, health);
  for (const RefusedMaster& master : *refused) add_refused_master(health, master);
  if (detail == Detail::brief) {
    for (Json& row : health.replicas) row.erase("problems");
  }
  return health;
}

Result<Json> list_plugins(Cluster& cluster, const std::string& broker, Detail detail) {
  const Result<std::vector<BrokerSet>> sets = cluster.session().brokers();
  if (!sets) return sets.error();
  Json rows = Json::array();
  for (const BrokerSet& set : *sets) {
    if (!broker.empty() && set.identity.name != broker) continue;
    for (const auto& [id, address] : set.addresses) {
      const auto loaded =
          cluster.read({.address = address}, requests::Plain{RequestCode::keel_plugins});
      if (!loaded && loaded.error().cause == Cause::unsupported) continue;  // Apache's.
      if (!loaded) return loaded.error();
      for (const JsonValue plugin : (*loaded)["plugins"].items()) {
        rows.push_back({{"broker", set.identity.name},
                        {"id", id},
                        {"kind", plugin["kind"].text()},
                        {"name", plugin["name"].text()},
                        {"version", plugin["version"].text()},
                        {"library", plugin["library"].text()}});
        if (detail == Detail::brief) continue;
        rows.back().update({{"summary", plugin["summary"].text()},
                            {"settings", from_dialect(plugin["settings"])}});
      }
    }
  }
  if (!rows.empty()) return rows;
  return Error{
      Cause::not_found,
      fmt::format("the name server at {} lists no Keel broker{}. See `keel cluster status`.",
                  cluster.connection().nameservers,
                  broker.empty() ? "" : fmt::format(" called \"{}\"", broker))};
}

}  // namespace keel::admin
