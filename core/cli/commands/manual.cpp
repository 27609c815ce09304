// `keel manual` prints the man page, which the build installs.

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "cli/commands/commands.hpp"

namespace keel::cli {
namespace {

/// The leading escape keeps a line's first character from being read as a request.
std::string roff(const std::string& text) {
  return "\\&" +
         absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"\n", "\n\\&"}});
}

void print_manual_entry(const Command& command, const std::string& path) {
  if (command.summary.empty()) return;
  for (const Command& inner : command.subcommands)
    print_manual_entry(inner, path + " " + inner.name);
  if (!command.run) return;
  fmt::print(".SS {}\n{}.\n{}\n", roff(path), roff(command.summary), roff(command.notes));
  for (const Option& option : command.options) {
    fmt::print(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(option.names), roff(option.value),
               roff(option.help));
  }
  fmt::print(".PP\n.EX\n");
  for (const std::string& example : command.examples) fmt::print("$ {}\n", roff(example));
  fmt::print(".EE\n");
}

Status print_manual() {
  fmt::print(R"(.TH KEEL 1 "" "Keel {}"
.SH NAME
keel \- a message broker that speaks Apache RocketMQ's protocols
.SH SYNOPSIS
.B keel
.I command
.RI [ options ]
.SH COMMANDS
)",
             KEEL_VERSION);
  print_manual_entry(keel_command(), "keel");
  fmt::print(R"(.SH EXIT STATUS
0 for success, 1 for failure, and 2 for a wrong command line.
.SH ENVIRONMENT
.TP
.B NAMESRV_ADDR
The name servers, if no option or setting names them.
.TP
.BR KEEL_USER ", " KEEL_SECRET
The credentials of the commands that talk to a cluster.
.TP
.B KEEL_PLUGIN_PATH
Folders to search for plugins, separated by colons.
.SH FILES
.TP
.I /etc/keel/keel.toml
The default configuration.
.TP
.I /usr/share/doc/keel
The full manual.
)");
  return {};
}

}  // namespace

Command manual_command() { return {.name = "manual", .run = print_manual}; }

}  // namespace keel::cli
