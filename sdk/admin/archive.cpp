#include "admin/archive.hpp"

#include <fmt/core.h>

#include <set>

#include "admin/force.hpp"
#include "admin/nodes.hpp"
#include "remoting/requests/archive.hpp"

namespace keel::admin {
namespace {

Json archive_json(const ArchiveState& state) {
  return {{"location", state.location},
          {"objects", state.objects},
          {"bytes", state.bytes},
          {"inherited_bytes", state.inherited_bytes},
          {"waiting_bytes", state.waiting_bytes},
          {"waiting_ms", state.waiting_ms},
          {"longest_call_ms", state.longest_call_ms},
          {"fault", state.fault.empty() ? Json{} : Json(state.fault)},
          {"damaged", state.damage}};
}

/// For a replica whose archive is unknown, or which has none.
Json unknown_archive_json(const Json& fault) {
  Json row = archive_json({});
  for (Json& value : row) value = nullptr;
  row["fault"] = fault;
  row["damaged"] = Json::array();
  return row;
}

/// `replica` is a row of `check_health`.
Result<Keeping> keeping_on_listed(Cluster& cluster, const Json& replica) {
  const Json address = replica.value("address", Json{});
  if (address.is_string()) return keeping_on(cluster, {.address = address.get<std::string>()});
  return Error{Cause::unavailable, "it is not in the routes. `keel doctor` says why."};
}

}  // namespace

Result<Keeping> keeping_on(Cluster& cluster, const Broker& replica) {
  const auto body = cluster.read(replica, requests::Plain{RequestCode::keel_archive_state});
  if (!body) return body.error();
  const auto reply = remoting::from_json<requests::ArchiveStateReply>(body->root());
  Keeping keeping{{.has_archive = reply.has_archive}};
  if (const TimeMs time = reply.log_retention_ms; time >= 0) keeping.rules.log_retention_ms = time;
  if (!keeping.rules.has_archive) return keeping;
  keeping.archive = ArchiveState{.location = std::string{reply.location},
                                 .objects = reply.objects,
                                 .bytes = reply.bytes,
                                 .inherited_bytes = reply.inherited_bytes,
                                 .waiting_bytes = reply.waiting_bytes,
                                 .waiting_ms = reply.waiting_ms,
                                 .longest_call_ms = reply.longest_call_ms,
                                 .fault = std::string{reply.fault},
                                 .damage = {reply.damage.begin(), reply.damage.end()}};
  return keeping;
}

Result<Json> archive_status(Cluster& cluster) {
  const Result<Health> health = check_health(cluster);
  if (!health) return health.error();
  Json rows = Json::array();
  std::set<Json> shown_brokers;
  for (const Json& replica : health->replicas) {
    Json row{{"broker", replica["broker"]},
             {"id", replica.value("id", Json{})},
             {"role", replica.value("role", Json{})}};
    const Result<Keeping> keeping = keeping_on_listed(cluster, replica);
    if (keeping && keeping->archive) {
      row.update(archive_json(*keeping->archive));
    } else if (keeping || keeping.error().cause == Cause::unsupported) {
      row.update(unknown_archive_json(nullptr));
    } else {
      row.update(unknown_archive_json(keeping.error().message));
    }
    if (!row["location"].is_null() || !row["fault"].is_null()) shown_brokers.insert(row["broker"]);
    rows.push_back(std::move(row));
  }
  std::erase_if(rows.get_ref<Json::array_t&>(),
                [&](const Json& row) { return !shown_brokers.contains(row["broker"]); });
  return rows;
}

Result<Json> adopt_archive(Cluster& cluster, const std::string& broker, bool force) {
  const Result<Broker> master = cluster.master_of(broker);
  if (!master) return master.error();
  const Result<Keeping> keeping = force ? Keeping{} : keeping_on(cluster, *master);
  if (!keeping) return keeping.error();
  if (!force && keeping->archive) {
    return needs_force(fmt::format(
        "nothing is adopted yet. Broker {} would go on with the archive {}, even if its "
        "own objects are not there, and with {} inherited bytes. If it was restored "
        "from a backup, it would also delete all that the original has archived since "
        "that backup. Do this only once the original, or the lost archive, is gone for good.",
        broker, keeping->archive->location, keeping->archive->inherited_bytes));
  }
  if (!force) {
    return Error{
        Cause::invalid_argument,
        fmt::format("broker {} has no archive loaded, so there is none to adopt.", broker)};
  }
  const auto adopted =
      cluster.session().call(master->address, requests::Plain{RequestCode::keel_adopt_archive},
                             remoting::read_reply<requests::AdoptArchiveReply>);
  if (!adopted) return adopted.error();
  const std::uint64_t inherited_bytes = adopted->inherited_bytes;
  return Json{{"broker", broker}, {"inherited_bytes", inherited_bytes}};
}

}  // namespace keel::admin
