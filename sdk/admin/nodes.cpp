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

/// `row` names the replica.
Json plugin_json(Json row, JsonValue plugin, Detail detail) {
  const auto count = [&](const char* name) {
    return plugin["counts"][name].as<std::uint64_t>().value_or(0);
  };
  // Keel 0.1.0 does not tell the counts.
  const auto if_told = [&](const auto& value) {
    return plugin["counts"].is_null() ? Json{} : Json(value);
  };
  const std::string_view fault = plugin["fault"].text();
  const std::uint64_t microseconds = count("nanoseconds") / 1'000;
  row.update({{"kind", plugin["kind"].text()},
              {"name", plugin["name"].text()},
              {"version", plugin["version"].text()},
              {"state", fault.empty() ? "running" : "failing"},
              {"calls", if_told(count("calls"))},
              {"errors", if_told(count("errors"))},
              {"seconds", if_told(static_cast<double>(microseconds) / 1e6)},
              {"library", plugin["library"].text()}});
  if (detail == Detail::brief) return row;
  row.update({{"fault", fault.empty() ? Json{} : Json(fault)},
              {"summary", plugin["summary"].text()},
              {"settings", from_dialect(plugin["settings"])}});
  return row;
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
  // All at once, so that those which are down cost one timeout between them.
  std::vector<std::pair<Json, std::future<Result<JsonDocument>>>> answers;
  for (const BrokerSet& set : *sets) {
    if (!broker.empty() && set.identity.name != broker) continue;
    for (const auto& [id, address] : set.addresses) {
      answers.emplace_back(
          Json{{"broker", set.identity.name}, {"id", id}},
          cluster.session().begin(address, requests::Plain{RequestCode::keel_plugins},
                                  remoting::read_body));
    }
  }
  Json rows = Json::array();
  std::vector<Error> failures;
  for (auto& [replica, answer] : answers) {
    const Result<JsonDocument> loaded = answer.get();
    if (!loaded) {
      if (loaded.error().cause != Cause::unsupported) failures.push_back(loaded.error());
      continue;
    }
    for (const JsonValue plugin : (*loaded)["plugins"].items())
      rows.push_back(plugin_json(replica, plugin, detail));
  }
  if (!rows.empty()) {
    for (const Error& failure : failures) cluster.session().report(failure);
    return rows;
  }
  if (!failures.empty()) return failures.front();
  return Error{
      Cause::not_found,
      fmt::format("the name server at {} lists no Keel broker{}. See `keel cluster status`.",
                  cluster.connection().nameservers,
                  broker.empty() ? "" : fmt::format(" called \"{}\"", broker))};
}

}  // namespace keel::admin
