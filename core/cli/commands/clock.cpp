// `keel clock`

#include "cli/commands/commands.hpp"
#include "cli/framework/remote.hpp"
#include "common/until_idle.hpp"

namespace keel::cli {

Command clock_command() {
  struct Advance {
    std::optional<client::Duration> time;
    bool until_idle = false;
  };
  const auto wanted = std::make_shared<Advance>();
  const Command advance = on_cluster(
      {.name = "advance",
       .summary = "Make pending timers, retries, leases and transaction checks due sooner",
       .notes = needs_test_controls,
       .examples = {"keel clock advance 2h", "keel clock advance --until-idle"},
       .options = {{"time", "DURATION", "How much waiting time to skip, such as 30s or 2h",
                    parsed(wanted->time, parse_duration)},
                   {"--until-idle", "", "Keep advancing until no timer, retry or lease is left",
                    flag(wanted->until_idle)}},
       .check =
           [wanted] {
             return wanted->time.has_value() == wanted->until_idle
                        ? misuse("give either a time or --until-idle.")
                        : Status{};
           }},
      [wanted](const Remote& remote) {
        const remoting::requests::AdvanceClock request{
            wanted->time.value_or(client::Duration{}).count(), wanted->until_idle};
        const auto step = [&] { return on_every_master(remote.cluster, request); };
        return remote.confirm(wanted->until_idle ? repeat_until_idle(step) : step(),
                              "advanced {brokers}");
      });
  return {.name = "clock",
          .summary = "For tests: skip the wait for timers, retries and leases",
          .subcommands = {advance}};
}

}  // namespace keel::cli
