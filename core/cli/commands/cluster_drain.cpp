// `keel cluster drain`

#include <fmt/core.h>

#include <thread>

#include "admin/drain.hpp"
#include "cli/commands/commands.hpp"
#include "cli/framework/remote.hpp"
#include "cli/framework/tables.hpp"
#include "cli/framework/terminal.hpp"

namespace keel::cli {
namespace {

struct DrainOptions {
  std::string broker;
  client::Duration quiet_time = admin::usual_quiet_time;
  bool is_forced = false;
  bool returns_at_once = false;
  bool undoes = false;
};

void print_drain_report(const Remote& remote, const DrainOptions& options, const Json& report) {
  if (remote.wants_json) return print_line(admin::to_text(report));
  if (report.at("removable") == true) {
    print_line(fmt::format("{} has nothing left, and can be removed", options.broker));
  } else if (report.at("left").empty()) {
    print_line(
        fmt::format("{} has nothing left, but a producer with an old route may still send. It must "
                    "store no message for {} s",
                    options.broker, static_cast<double>(options.quiet_time.count()) / 1'000));
  } else {
    print_line(fmt::format("{} is draining, and has this left{}:", options.broker,
                           report.at("more_left") == true ? ", and more" : ""));
    print_tables(report.at("left"));
  }
}

/// Prints a report whenever what is left has changed.
Status watch_drain(const Remote& remote, const DrainOptions& options) {
  Json shown;
  std::string last_failure;
  for (;; std::this_thread::sleep_for(std::chrono::seconds{1})) {
    const Result<Json> report = drain_report(remote.cluster, options.broker, options.quiet_time);
    if (!report) {
      // A drain may take days, and so outlast a restart or a failover.
      if (options.returns_at_once || report.error().cause == Cause::forbidden)
        return report.error();
      if (std::exchange(last_failure, report.error().message) != report.error().message)
        print_error("still waiting: " + last_failure);
      continue;
    }
    last_failure.clear();
    if (report->at("draining") != true) {
      return Error{Cause::too_late,
                   fmt::format("{} takes sends again, because someone has undone the drain.",
                               options.broker)};
    }
    const bool is_removable = report->at("removable") == true;
    if (is_removable || report->at("left") != shown) print_drain_report(remote, options, *report);
    shown = report->at("left");
    if (Status flushed = flush_output(); !flushed || is_removable || options.returns_at_once)
      return flushed;
  }
}

Status run_drain(const Remote& remote, const DrainOptions& options) {
  if (options.undoes) {
    if (Status undone = undo_drain(remote.cluster, options.broker); !undone) return undone;
    return remote.confirm(Json{{"broker", options.broker}, {"draining", false}},
                          "{broker} takes sends again");
  }
  Status started = start_drain(remote.cluster, options.broker, options.is_forced);
  return started ? watch_drain(remote, options) : started;
}

}  // namespace

Command cluster_drain_command() {
  const auto options = std::make_shared<DrainOptions>();
  return on_cluster(
      {.name = "drain",
       .summary = "Steer sends away from a broker group, and wait until it can be removed",
       .notes = "The command shows what is left on the broker group whenever that changes.\n"
                "With --json, it prints one line for each report.\n"
                "The drain continues if you interrupt the command. Only --undo ends it.",
       .examples = {"keel cluster drain broker-b", "keel cluster drain broker-b --no-wait --json",
                    "keel cluster drain broker-b --undo"},
       .options = {{"broker", "BROKER", "The broker group to drain", text(options->broker),
                    Times::once},
                   {"--force", "",
                    "Drain it even if no other broker group takes sends for one of its\n"
                    "topics",
                    flag(options->is_forced)},
                   {"--no-wait", "", "Show what is left once, and exit without waiting",
                    flag(options->returns_at_once)},
                   {"--quiet-time", "DURATION",
                    "How long the broker group must have stored no new message before\n"
                    "it can be removed. Default: 60s",
                    parsed(options->quiet_time, parse_duration)},
                   {"--undo", "", "End the drain, so that the broker group takes sends again",
                    flag(options->undoes)}},
       .check =
           [options] {
             return options->undoes && (options->is_forced || options->returns_at_once)
                        ? misuse("--undo goes with neither --force nor --no-wait")
                        : Status{};
           }},
      [options](const Remote& remote) { return run_drain(remote, *options); });
}

}  // namespace keel::cli
