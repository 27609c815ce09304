// The state of the cluster's members, and changes to them.

#include <condition_variable>

#include "admin/archive.hpp"
#include "admin/doctor.hpp"
#include "admin/drain.hpp"
#include "admin/history.hpp"
#include "admin/nodes.hpp"
#include "common/services/accounts.hpp"
#include "http/api/operation.hpp"

namespace keel::http {
namespace {

const Shape replica_shape{
    "Replica",
    {{"cluster", type::text},
     {"broker", type::text},
     {"id", type::integer.or_null(), "The replica's id in the routes. The master has the id 0."},
     {"role", type::text.or_null(), "Either `master` or `slave`."},
     {"address", type::text.or_null()},
     {"state", type::text, "One of `up`, `unreachable`, `missing`, `unlisted` and `refused`."},
     {"replica", type::integer.or_absent(),
      "The id that the replica has in its own configuration."},
     {"in_sync", type::flag.or_absent()},
     {"version", type::text.or_absent()},
     {"started_at", type::time.or_null().or_absent()},
     {"log_bytes", type::integer.or_absent()},
     {"log_end", type::integer.or_absent()},
     {"sent", type::integer.or_absent()},
     {"delivered", type::integer.or_absent()},
     {"timers", type::integer.or_absent()},
     {"disk_total_bytes", type::integer.or_absent()},
     {"disk_free_bytes", type::integer.or_absent()},
     {"disk_reserve_bytes", type::integer.or_absent()},
     {"refusal", type::text.or_absent(), "Why the replica refuses sends."},
     {"error", type::text.or_absent(), "Why the replica is unreachable."},
     {"problems", type::text.array().or_absent()}}};

const Shape plugin_shape{"Plugin",
                         {{"broker", type::text},
                          {"id", type::integer, "The replica's id in the routes."},
                          {"kind", type::text},
                          {"name", type::text},
                          {"version", type::text},
                          {"library", type::text},
                          {"summary", type::text},
                          {"settings", type::any_object, "Each value is written as TOML."},
                          {"calls", type::integer.or_null()},
                          {"errors", type::integer.or_null()},
                          {"seconds", type::number.or_null(),
                           "The time spent in calls to the plugin since the node started."},
                          {"state", type::text, "Either `running` or `failing`."},
                          {"fault", type::text.or_null()}}};

const Shape finding_shape{"Finding",
                          {{"problem", type::text},
                           {"subject", type::text},
                           {"evidence", type::text},
                           {"fix", type::text}}};

const Shape minute_shape{"Minute",
                         {{"at", type::time, "The start of the minute."},
                          {"sent", type::number.or_null(), "Messages per second."},
                          {"delivered", type::number.or_null(), "Messages per second."},
                          {"lag", type::integer.or_null()}}};

const Shape archive_shape{"Archive",
                          {{"broker", type::text},
                           {"id", type::integer.or_null()},
                           {"role", type::text.or_null()},
                           {"location", type::text.or_null()},
                           {"objects", type::integer.or_null()},
                           {"bytes", type::integer.or_null()},
                           {"inherited_bytes", type::integer.or_null()},
                           {"waiting_bytes", type::integer.or_null()},
                           {"waiting_ms", type::integer.or_null()},
                           {"longest_call_ms", type::integer.or_null()},
                           {"fault", type::text.or_null()},
                           {"damaged", type::text.array()}}};

const Shape adoption_shape{"Adoption",
                           {{"broker", type::text}, {"inherited_bytes", type::integer}}};

const Shape left_shape{"BacklogEntry",
                       {{"topic", type::text},
                        {"group", type::text.or_null()},
                        {"messages", type::integer},
                        {"timers", type::integer},
                        {"transactions", type::integer}}};

const Shape backlog_shape{
    "Backlog",
    {{"broker", type::text},
     {"draining", type::flag},
     {"removable", type::flag},
     {"quiet_ms", type::integer, "The time since the broker group last stored a message."},
     {"left", type::rows(left_shape)},
     {"more_left", type::flag}}};

const Shape leader_shape{"Leader", {{"broker", type::text}, {"replica", type::integer}}};
const Shape forgotten_shape{"Forgotten", {{"forgotten", type::text}}};

Result<Json> get_replicas(Call& call) {
  const Result<admin::Health> health = check_health(call.cluster(), admin::Detail::full);
  return health ? Result<Json>{health->replicas} : health.error();
}

Result<Json> get_diagnosis(Call& call) {
  if (call.given.flag("quick")) return diagnose_quickly(call.cluster());
  return diagnose(call.cluster(), [&] {
    std::mutex mutex;
    std::unique_lock lock{mutex};
    std::condition_variable_any{}.wait_for(lock, call.stop, admin::usual_watch,
                                           [] { return false; });
  });
}

Needs reading_history(const Arguments& given) {
  return {{Action::observe, given.name("topic"), given.name("group")}};
}

Result<Json> get_history(Call& call) {
  return last_hour(call.cluster(), call.given.text("topic"), call.given.text("group"));
}

Result<Json> get_backlog(Call& call) {
  return drain_report(call.cluster(), call.given.text("broker"));
}

Result<Json> post_drain(Call& call) {
  const std::string& broker = call.given.text("broker");
  const Status changed = call.given.flag("undo")
                             ? undo_drain(call.cluster(), broker)
                             : start_drain(call.cluster(), broker, call.given.flag("force"));
  return changed ? get_backlog(call) : changed.error();
}

Result<Json> post_transfer(Call& call) {
  return transfer_leadership(call.cluster(), call.given.text("broker"),
                             call.given.find<std::uint32_t>("to"));
}

Result<Json> post_forget(Call& call) {
  return forget_member(call.cluster(), call.given.text("broker"),
                       call.given.find<std::uint32_t>("replica"));
}

Needs adopting(const Arguments& /*given*/) { return {{Action::manage, {}, {}, verb::remove}}; }

Result<Json> post_adopt(Call& call) {
  return adopt_archive(call.cluster(), call.given.text("broker"), call.given.flag("force"));
}

}  // namespace

std::vector<Operation> cluster_operations() {
  return {
      {.method = "GET",
       .path = "/api/replicas",
       .summary = "Lists the replicas of every broker group, and the cluster's missing members.",
       .answer = type::rows(replica_shape),
       .is_table = true,
       .lists_absent = true,
       .needs = needs::observe_all,
       .run = get_replicas},
      {.method = "GET",
       .path = "/api/plugins",
       .summary = "Lists the plugins of each replica that answers, with their cost and state.",
       .answer = type::rows(plugin_shape),
       .is_table = true,
       .needs = needs::observe_all,
       .run = [](Call& call) { return list_plugins(call.cluster(), {}, admin::Detail::full); }},
      {.method = "GET",
       .path = "/api/doctor",
       .summary = "Lists the cluster's problems. The request may watch the cluster for 12 s.",
       .parameters = {takes::flag(
           "quick", "Check the cluster only once, and answer at once with the problems found.")},
       .answer = type::rows(finding_shape),
       .is_table = true,
       .lists_absent = true,
       .is_large = always_large,
       .needs = needs::observe_all,
       .run = get_diagnosis},
      {.method = "GET",
       .path = "/api/history",
       .summary = "Gives the traffic and lag in each minute of the last hour, oldest first.",
       .parameters =
           {takes::text("topic", "Give the figures of only this topic."),
            takes::text(
                "group",
                "Give the figures of only this consumer group. Do not combine this with `topic`.")},
       .answer = type::rows(minute_shape),
       .needs = reading_history,
       .run = get_history},
      {.method = "GET",
       .path = "/api/archive",
       .summary = "Shows the state of each replica's archive.",
       .answer = type::rows(archive_shape),
       .is_table = true,
       .needs = needs::observe_all,
       .run = [](Call& call) { return archive_status(call.cluster()); }},
      {.method = "POST",
       .path = "/api/archive/adopt",
       .summary = "Lets a restored broker group take over its archive.",
       .parameters = {takes::broker,
                      takes::flag("force",
                                  "Adopt the archive. Without this flag, the request fails, and "
                                  "its error says what would happen.")},
       .answer = type::object(adoption_shape),
       .needs = adopting,
       .run = post_adopt},
      {.method = "GET",
       .path = "/api/backlog",
       .summary = "Shows what is left to drain on a broker group, and whether that broker group "
                  "can be removed.",
       .parameters = {takes::broker},
       .answer = type::object(backlog_shape),
       .needs = needs::observe_all,
       .run = get_backlog},
      {.method = "POST",
       .path = "/api/drain",
       .summary = "Starts to drain a broker group, so that it accepts no more sends.",
       .parameters = {takes::broker,
                      takes::flag(
                          "force",
                          "Start the drain even if no other broker group accepts a topic's sends."),
                      takes::flag("undo",
                                  "Undo the drain, so that the broker group accepts sends again.")},
       .answer = type::object(backlog_shape),
       .needs = needs::manage_all,
       .run = post_drain},
      {.method = "POST",
       .path = "/api/transfer",
       .summary = "Hands a broker group's leadership to another replica.",
       .parameters = {takes::broker,
                      takes::integer(
                          "to", 0, UINT32_MAX,
                          "The id of the new leader. Default: any replica that is in sync.")},
       .answer = type::object(leader_shape),
       .needs = needs::manage_all,
       .run = post_transfer},
      {.method = "POST",
       .path = "/api/forget",
       .summary = "Retires a broker group, or one of its replicas.",
       .parameters = {takes::broker, takes::integer("replica", 0, UINT32_MAX,
                                                    "Retire only the replica with this id.")},
       .answer = type::object(forgotten_shape),
       .needs = needs::manage_all,
       .run = post_forget},
  };
}

}  // namespace keel::http
