// `keel store verify` and `keel store repair`

#include <fmt/core.h>

#include <memory>

#include "cli/commands/commands.hpp"
#include "cli/framework/config_options.hpp"
#include "cli/framework/terminal.hpp"
#include "node/closed_store.hpp"

namespace keel::cli {
namespace {

struct StoreOptions {
  ConfigOptions config;
  bool is_last_copy = false;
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
               "the store is damaged. Restore it from a replica or a copy, or run `keel store "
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

}  // namespace

Command store_command() {
  const auto options = std::make_shared<StoreOptions>();
  std::vector<Option> for_repair = store_options_for(options->config);
  for_repair.push_back({"--last-copy", "", "Repair a replica, because no other has a sound log",
                        flag(options->is_last_copy)});
  return {.name = "store",
          .summary = "Check or repair a stopped broker's store",
          .subcommands = {
              {.name = "verify",
               .summary = "Check every record and index, and change nothing",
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
