// `keel reset`

#include "cli/commands/commands.hpp"
#include "cli/framework/remote.hpp"

namespace keel::cli {

Command reset_command() {
  return on_cluster(
      {.name = "reset",
       .summary = "For tests: delete every message, topic and consumer group",
       .notes = needs_test_controls,
       .examples = {"keel reset"}},
      [](const Remote& remote) {
        return remote.confirm(
            on_every_master(remote.cluster,
                            remoting::requests::Plain{remoting::RequestCode::keel_reset}),
            "emptied {brokers}");
      });
}

}  // namespace keel::cli
