// `keel cluster`

#include "admin/nodes.hpp"
#include "cli/commands/commands.hpp"
#include "cli/framework/remote.hpp"

namespace keel::cli {
namespace {

Status show_health(const Remote& remote) {
  const Result<admin::Health> health = check_health(remote.cluster);
  if (!health) return health.error();
  return client::all_of({remote.show(health->replicas), health->problem});
}

}  // namespace

Command cluster_command() {
  return {.name = "cluster",
          .summary = "Look at a cluster",
          .subcommands = {on_cluster(
              {.name = "status",
               .summary = "Show every broker that the name server lists",
               .notes = "Fails if one cannot be reached, or a broker group has no master.",
               .examples = {"keel cluster status",
                            "keel cluster status -n 'ns1:9876;ns2:9876' --json"}},
              show_health)}};
}

}  // namespace keel::cli
