// `keel cluster`

#include <fmt/format.h>
#include "admin/nodes.hpp"
#include "cli/commands/commands.hpp"
#include "cli/framework/remote.hpp"
#include "cli/framework/terminal.hpp"

namespace keel::cli {
namespace {

Status show_health(const Remote& remote) {
  const Result<admin::Health> health = check_health(remote.cluster);
  if (!health) return health.error();
  if (Status shown = remote.show(health->replicas); !shown) return shown;
  if (health->problems.empty()) return {};
  for (const std::string& problem : health->problems) print_error(problem);
  return Error{Cause::unavailable, fmt::format("problems found: {}", health->problems.size())};
}

Result<std::uint32_t> parse_replica_id(const std::string& typed) {
  const Result<std::int64_t> id = parse_number(typed, 0, 65'535);
  return id ? Result{static_cast<std::uint32_t>(*id)} : id.error();
}

struct MemberOptions {
  std::string broker;
  std::optional<std::uint32_t> replica;

  std::vector<Option> options(std::string replica_option, std::string help) {
    return {{"broker", "BROKER", "The broker group's name", text(broker), Times::once},
            {std::move(replica_option), "ID", std::move(help), parsed(replica, parse_replica_id)}};
  }
};

Command cluster_status() {
  return on_cluster(
      {.name = "status",
       .summary = "Show every replica, and any missing replicas or broker groups",
       .notes = "Exits with 1 in any of these cases:\n"
                "- A replica or a broker group is missing, unreachable or out of sync.\n"
                "- A broker group has no master.\n"
                "- A replica cannot reach etcd or a name server.",
       .examples = {"keel cluster status", "keel cluster status -n 'ns1:9876;ns2:9876' --json"}},
      show_health);
}

Command cluster_transfer() {
  const auto given = std::make_shared<MemberOptions>();
  return on_cluster(
      {.name = "transfer",
       .summary = "Make another replica the master, without failing a send",
       .notes = "The broker group must use [replication.failover].",
       .examples = {"keel cluster transfer broker-a", "keel cluster transfer broker-a --to 2"},
       .options =
           given->options("--to", "The new master's id. Default: the replica that lags least")},
      [given](const Remote& remote) {
        return remote.confirm(transfer_leadership(remote.cluster, given->broker, given->replica),
                              "replica {replica} is the master of {broker}");
      });
}

Command cluster_forget() {
  const auto given = std::make_shared<MemberOptions>();
  return on_cluster(
      {.name = "forget",
       .summary = "Stop reporting a broker group or a replica that is gone for good",
       .notes = "This command deletes no data. If the broker group or replica comes back, the\n"
                "cluster remembers it again.",
       .examples = {"keel cluster forget broker-b", "keel cluster forget broker-a --replica 3"},
       .options = given->options("--replica", "Forget only the replica with this id")},
      [given](const Remote& remote) {
        return remote.confirm(forget_member(remote.cluster, given->broker, given->replica),
                              "{forgotten} is forgotten");
      });
}

}  // namespace

Command cluster_command() {
  return {.name = "cluster",
          .summary = "Look at a cluster, and change its members",
          .subcommands = {cluster_status(), cluster_transfer(), cluster_drain_command(),
                          cluster_forget()}};
}

}  // namespace keel::cli
