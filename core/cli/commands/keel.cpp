#include "cli/commands/commands.hpp"

#include "cli/commands/reload_probe.hpp"

namespace keel::cli {

Command keel_command() {
  return {.name = "keel",
          .summary = "Keel is a message broker that speaks Apache RocketMQ's protocols.",
          .examples = {"keel serve", "echo hello | keel send greetings", "keel consume greetings",
                       "keel group describe billing"},
          .subcommands = {serve_command(),      send_command(),    consume_command(),
                          topic_command(),      group_command(),   message_command(),
                          dlq_command(),        timer_command(),   transaction_command(),
                          cluster_command(),    archive_command(), user_command(),
                          doctor_command(),     config_command(),  store_command(),
                          import_command(),     plugin_command(),  clock_command(),
                          reset_command(),      fault_command(),   bench_command(),
                          completion_command(), manual_command(),  reload_probe_command()}};
}

}  // namespace keel::cli
