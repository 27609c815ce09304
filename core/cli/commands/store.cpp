// `keel store verify`, `repair`, `backup` and `restore`

#include <absl/time/time.h>
#include <fmt/core.h>

#include <limits>
#include <memory>

#include "cli/commands/commands.hpp"
#include "cli/framework/config_options.hpp"
#include "cli/framework/descriptors.hpp"
#include "cli/framework/terminal.hpp"
#include "node/closed_store.hpp"

namespace keel::cli {
namespace {

struct StoreOptions {
  ConfigOptions config;
  bool is_last_copy = false;
  std::string backup_folder;
  client::Start until = client::Start::last();
};

/// A log that drops warnings, because the commands report the same findings themselves.
struct ErrorsOnly final : kernel::Log {
  void write(keel_log_level level, std::string_view line) override {
    if (level == KEEL_LOG_ERROR) print_error(line);
  }
};

Status verify_store(const StoreOptions& options) {
  const auto plan = read_plan(options.config);
  if (!plan) return plan.error();
  const Result<Checkup> found =
      node::ClosedStore{*plan, std::make_unique<ErrorsOnly>()}.check(CheckMode::verify);
  if (!found) return found.error();

  for (const std::string& flaw : found->flaws) print_line(flaw);
  print_line(fmt::format("{} records are sound", found->sound_records));
  if (found->flaws.empty()) return {};
  return Error{Cause::damaged,
               "the store is damaged. Restore it from a replica or a backup, or run `keel store "
               "repair`, which drops what cannot be read."};
}

Status repair_store(const StoreOptions& options) {
  const auto plan = read_plan(options.config);
  if (!plan) return plan.error();
  const auto replication = plan->plugins_of(KEEL_PLUGIN_REPLICATION);
  if (!options.is_last_copy && !replication.empty() &&
      replication.front()->plugin->id().name() != "standalone") {
    return Error{
        Cause::forbidden,
        "a repaired replica would differ from the others. Empty its folder instead, and "
        "it copies the leader's log. If no other copy is sound, add --last-copy, and empty "
        "the folders of the others."};
  }

  node::ClosedStore store{*plan, std::make_unique<ErrorsOnly>()};
  const Result<Checkup> found = store.check(CheckMode::repair);
  if (!found) return found.error();
  for (const std::string& flaw : found->flaws) print_line("repaired: " + flaw);

  if (Status salvaged =
          store.salvage_state(found->losses, [](const std::string& line) { print_line(line); });
      !salvaged)
    return salvaged;
  // The salvage has appended, which must not hide the loss from the next start.
  if (const auto marked = store.check(CheckMode::repair); !marked) return marked.error();
  print_line(fmt::format("kept {} records", found->sound_records));
  return {};
}

Status back_up_store(const StoreOptions& options) {
  const auto plan = read_plan(options.config);
  if (!plan) return plan.error();
  raise_descriptor_limit();  // A backup opens every segment at once.
  const Result<BackupReport> report =
      node::ClosedStore{*plan, std::make_unique<ErrorsOnly>()}.back_up(options.backup_folder);
  if (!report) return report.error();
  print_line(fmt::format("copied {} bytes. {} now holds {} bytes of log, from position {} to {}",
                         report->copied_bytes, options.backup_folder, report->end - report->start,
                         report->start, report->end));
  return {};
}

/// With milliseconds, so that it can be given to --until as it is.
std::string restore_time_text(TimeMs time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromUnixMillis(time), absl::UTCTimeZone());
}

Result<TimeMs> restore_time_in(const node::RestoreRange& range, const client::Start& until) {
  if (until.kind == client::Start::Kind::first) return range.earliest;
  if (until.kind == client::Start::Kind::last) return std::numeric_limits<TimeMs>::max();
  const TimeMs time = until.time.time_since_epoch().count();
  if (time >= range.earliest) return time;
  return Error{Cause::invalid_argument,
               fmt::format("the backup cannot be restored to {}. Give --until a time from {} on, "
                           "or restore an older backup.",
                           restore_time_text(time), restore_time_text(range.earliest))};
}

Status restore_store(const StoreOptions& options) {
  const auto plan = read_plan(options.config);
  if (!plan) return plan.error();
  const auto choose = [&](const node::RestoreRange& range) {
    print_line(fmt::format("the backup can be restored to any time from {} to {}",
                           restore_time_text(range.earliest), restore_time_text(range.latest)));
    return restore_time_in(range, options.until);
  };
  const Result<TimeMs> restored_to =
      node::ClosedStore{*plan, std::make_unique<ErrorsOnly>()}.restore(options.backup_folder,
                                                                       choose);
  if (!restored_to) return restored_to.error();
  print_line("restored the store as it was at " + restore_time_text(*restored_to));
  return {};
}

}  // namespace

Command store_command() {
  const auto options = std::make_shared<StoreOptions>();
  std::vector<Option> for_repair = store_options_for(options->config);
  for_repair.push_back({"--last-copy", "", "Repair a replica, because no other has a sound log",
                        flag(options->is_last_copy)});
  std::vector<Option> for_backup = store_options_for(options->config);
  for_backup.push_back({"--to", "FOLDER", "A new or empty folder, or this store's last backup",
                        text(options->backup_folder), Times::once});
  std::vector<Option> for_restore = store_options_for(options->config);
  for_restore.insert(for_restore.begin(),
                     {"folder", "FOLDER", "The backup", text(options->backup_folder), Times::once});
  for_restore.push_back({"--until", "first|last|TIME",
                         "Leave out all that was stored after this. Default: last",
                         parsed(options->until, parse_start)});
  return {.name = "store",
          .summary = "Back up, restore, check or repair a broker's store",
          .subcommands = {
              {.name = "backup",
               .summary = "Copy the store of a running or stopped broker to a folder",
               .notes = "Run it on the broker's machine. The next time it copies only what is new.",
               .examples = {"keel store backup -c keel.toml --to /backups/broker-a"},
               .options = for_backup,
               .run = [options] { return back_up_store(*options); }},
              {.name = "restore",
               .summary = "Fill an empty store from a backup",
               .notes = "It checks every checksum, and never overwrites a store that holds data.",
               .examples = {"keel store restore /backups/broker-a -c keel.toml",
                            "keel store restore /backups/broker-a -c keel.toml --until 2h"},
               .options = for_restore,
               .run = [options] { return restore_store(*options); }},
              {.name = "verify",
               .summary = "Check every record and index of a stopped broker, and change nothing",
               .notes = "It names each damaged place, and exits with 1 if there is one.",
               .examples = {"keel store verify -c keel.toml"},
               .options = store_options_for(options->config),
               .run = [options] { return verify_store(*options); }},
              {.name = "repair",
               .summary = "Drop what is damaged, and keep every sound record where it is",
               .notes = "It says what it dropped, and commitlog saves those bytes in dropped/.",
               .examples = {"keel store repair -c keel.toml"},
               .options = for_repair,
               .run = [options] { return repair_store(*options); }}}};
}

}  // namespace keel::cli
