// The commands that follow the word `keel`.
#pragma once

#include "cli/framework/grammar.hpp"

namespace keel::cli {

/// The root of the tree of commands.
Command keel_command();

Command archive_command();
Command bench_command();
Command clock_command();
Command cluster_command();
Command cluster_drain_command();
Command completion_command();
Command config_command();
Command consume_command();
Command dlq_command();
Command fault_command();
Command group_command();
Command manual_command();
Command doctor_command();
Command import_command();
Command message_command();
Command plugin_command();
Command plugin_new();
Command reset_command();
Command send_command();
Command serve_command();
Command store_command();
Command timer_command();
Command topic_command();
Command user_command();
Command transaction_command();

}  // namespace keel::cli
