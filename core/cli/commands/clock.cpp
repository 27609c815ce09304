// `keel clock`

#include "cli/commands/commands.hpp"
#include "cli/framework/remote.hpp"

namespace keel::cli {

Command clock_command() {
  const auto time = std::make_shared<client::Duration>();
  const Command advance = on_cluster(
      {.name = "advance",
       .summary = "Bring every pending timer, retry, lease and check so much nearer",
       .notes = needs_test_controls,
       .examples = {"keel clock advance 2h"},
       .options = {{"time", "DURATION", "As in 30s or 2h", parsed(*time, parse_duration),
                    Times::once}}},
      [time](const Remote& remote) {
        const remoting::requests::AdvanceClock request{time->count()};
        return remote.confirm(on_every_master(remote.cluster, request), "advanced {brokers}");
      });
  return {.name = "clock", .summary = "For tests: skip waiting", .subcommands = {advance}};
}

}  // namespace keel::cli
