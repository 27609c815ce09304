// `keel doctor`

#include "admin/doctor.hpp"

#include <fmt/core.h>

#include <thread>

#include "cli/commands/commands.hpp"
#include "cli/framework/remote.hpp"
#include "cli/framework/terminal.hpp"

namespace keel::cli {
namespace {

Status show_diagnosis(const Remote& remote, client::Duration watch) {
  const Result<Json> findings = admin::diagnose(remote.cluster, [&] {
    if (watch >= std::chrono::seconds{2})
      print_error(fmt::format("watching for {} s", watch.count() / 1'000));
    std::this_thread::sleep_for(watch);
  });
  if (!findings) return findings.error();
  if (remote.wants_json) {
    print_line(admin::to_text(*findings));
  } else {
    for (const Json& finding : *findings) {
      print_line(fmt::format("{}: {}", finding.value("subject", ""), finding.value("problem", "")));
      print_line("  evidence: " + finding.value("evidence", ""));
      print_line("  fix: " + finding.value("fix", ""));
    }
    if (findings->empty()) print_line("no problems found");
  }
  if (findings->empty()) return {};
  return Error{Cause::unavailable, fmt::format("problems found: {}", findings->size())};
}

}  // namespace

Command doctor_command() {
  const auto watch = std::make_shared<client::Duration>(admin::usual_watch);
  return on_cluster(
      {.name = "doctor",
       .summary = "Find a cluster's problems, and show the evidence and the fix for each",
       .notes = "Exits with 1 if it finds a problem.",
       .examples = {"keel doctor", "keel doctor --watch 1m --json"},
       .options = {{"--watch", "DURATION",
                    "How long to watch the consumer groups' lag. Default: 12s",
                    parsed(*watch, parse_duration)}}},
      [watch](const Remote& remote) { return show_diagnosis(remote, *watch); });
}

}  // namespace keel::cli
