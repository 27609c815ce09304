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

bool has_archive(const node::Plan& plan) { return !plan.plugins_of(KEEL_PLUGIN_ARCHIVE).empty(); }

Status verify_objects(node::ClosedStore& store, const node::Plan& plan) {
  node::ObjectReport report;
  const Status read = store.verify_archive(report);
  for (const std::string& flaw : report.flaws) print_line(flaw);
  if (!read) {
    return Error{read.error().cause, "cannot verify the archived objects: " + read.error().message};
  }
  if (has_archive(plan)) print_line(fmt::format("{} archived objects are sound", report.objects));
  if (report.flaws.empty()) return {};
  return Error{Cause::damaged,
               fmt::format("{} of the archived objects are damaged or missing. Put them back from "
                           "a backup or another copy. `keel store repair` cannot mend them.",
                           report.flaws.size())};
}

Status verify_store(const StoreOptions& options) {
  const auto plan = read_plan(options.config);
  if (!plan) return plan.error();
  node::ClosedStore store{*plan, std::make_unique<ErrorsOnly>()};
  const Result<Checkup> found = store.check(CheckMode::verify);
  if (!found) return found.error();

  for (const std::string& flaw : found->flaws) print_line(flaw);
  print_line(fmt::format("{} records are sound", found->sound_records));
  Status objects = verify_objects(store, *plan);
  if (found->flaws.empty()) return objects;
  if (!objects) print_line(objects.error().message);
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
  if (has_archive(*plan)) {
    print_line(
        "the archive is unchanged: a repair cannot mend archived objects. `keel store verify` "
        "names those that must be put back from a backup.");
  }
  return {};
}

Status back_up_store(const StoreOptions& options) {
  const auto plan = read_plan(options.config);
  if (!plan) return plan.error();
  raise_descriptor_limit();  // A backup opens every segment at once.
  const Result<node::BackupOutcome> made =
      node::ClosedStore{*plan, std::make_unique<ErrorsOnly>()}.back_up(options.backup_folder);
  if (!made) return made.error();
  const auto& [log, archive] = *made;
  print_line(fmt::format("copied {} bytes. {} now holds {} bytes of log, from position {} to {}",
                         log.copied_bytes, options.backup_folder, log.end - log.start, log.start,
                         log.end));
  if (!archive) return {};
  print_line(
      fmt::format("copied {} archived objects, with {} bytes", archive->objects, archive->bytes));
  for (const std::string& flaw : archive->flaws) print_line(flaw);
  if (archive->flaws.empty()) return {};
  return Error{Cause::damaged,
               fmt::format("the backup was made, but without {} of the archived objects, which are "
                           "damaged or missing. Put them back into the archive, and back up again.",
                           archive->flaws.size())};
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
  const Result<node::RestoreOutcome> restored =
      node::ClosedStore{*plan, std::make_unique<ErrorsOnly>()}.restore(options.backup_folder,
                                                                       choose);
  if (!restored) return restored.error();
  const node::ObjectReport& archive = restored->archive;
  if (archive.objects > 0) {
    print_line(fmt::format("put {} objects into the archive, with {} bytes", archive.objects,
                           archive.bytes));
  }
  for (const std::string& flaw : archive.flaws) print_line(flaw);
  print_line("restored the store as it was at " + restore_time_text(restored->time));
  if (archive.flaws.empty()) return {};
  return Error{
      Cause::damaged,
      fmt::format(
          "the store was restored, but {} of its archived objects are neither in the archive nor "
          "sound in the backup. Reads of their messages fail until you put them back from another "
          "copy.",
          archive.flaws.size())};
}

}  // namespace

Command store_command() {
  const auto options = std::make_shared<StoreOptions>();
  std::vector<Option> for_repair = store_options_for(options->config);
  for_repair.push_back({"--last-copy", "",
                        "Allow the repair of a replica. Use this only if no other replica\n"
                        "has an undamaged log",
                        flag(options->is_last_copy)});
  std::vector<Option> for_backup = store_options_for(options->config);
  for_backup.push_back({"--to", "FOLDER",
                        "Where to write the backup: a new or empty folder, or the folder\n"
                        "with this store's last backup",
                        text(options->backup_folder), Times::once});
  std::vector<Option> for_restore = store_options_for(options->config);
  for_restore.insert(for_restore.begin(), {"folder", "FOLDER", "The folder that holds the backup",
                                           text(options->backup_folder), Times::once});
  for_restore.push_back({"--until", "first|last|TIME",
                         "Leave out everything that was stored after this time. TIME is an\n"
                         "age such as 2h, or a date and time. Default: last",
                         parsed(options->until, parse_start)});
  return {
      .name = "store",
      .summary = "Back up, restore, check or repair a broker's store",
      .subcommands = {
          {.name = "backup",
           .summary = "Copy the store of a running or stopped broker to a folder",
           .notes = "Run this command on the broker's machine. A later backup to the same folder\n"
                    "copies only what is new.",
           .examples = {"keel store backup -c keel.toml --to /backups/broker-a"},
           .options = for_backup,
           .run = [options] { return back_up_store(*options); }},
          {.name = "restore",
           .summary = "Fill an empty store from a backup",
           .notes = "This command checks every checksum. It never overwrites a store that holds\n"
                    "data.",
           .examples = {"keel store restore /backups/broker-a -c keel.toml",
                        "keel store restore /backups/broker-a -c keel.toml --until 2h"},
           .options = for_restore,
           .run = [options] { return restore_store(*options); }},
          {.name = "verify",
           .summary = "Check the log, index and archive of a stopped broker, and change nothing",
           .notes = "This command names each damaged place or archived object, and exits with 1\n"
                    "if it finds any.",
           .examples = {"keel store verify -c keel.toml"},
           .options = store_options_for(options->config),
           .run = [options] { return verify_store(*options); }},
          {.name = "repair",
           .summary = "Drop damaged data, and keep every undamaged record where it is",
           .notes = "This command reports what it dropped. storage.commitlog saves the dropped\n"
                    "bytes in the store's dropped/ folder.\n"
                    "A repair cannot fix archived objects.",
           .examples = {"keel store repair -c keel.toml"},
           .options = for_repair,
           .run = [options] { return repair_store(*options); }}}};
}

}  // namespace keel::cli
