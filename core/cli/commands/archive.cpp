// `keel archive`

#include "admin/archive.hpp"

#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/framework/remote.hpp"

namespace keel::cli {
namespace {

Status show_archives(const Remote& remote) {
  const Result<Json> rows = admin::archive_status(remote.cluster);
  if (Status shown = remote.show(rows, "no broker has an archive"); !shown) return shown;
  const auto faulty = std::ranges::count_if(
      *rows, [](const Json& row) { return !row["fault"].is_null() || !row["damaged"].empty(); });
  if (faulty == 0) return {};
  return Error{Cause::unavailable, fmt::format("replicas with a fault: {}", faulty)};
}

Command archive_status() {
  return on_cluster(
      {.name = "status",
       .summary = "Show each replica's archive: its contents, backlog and faults",
       .notes = "Exits with 1 if a replica cannot be asked, cannot use its archive, or has\n"
                "found a damaged or missing object.",
       .examples = {"keel archive status", "keel archive status --json"}},
      show_archives);
}

Command archive_adopt() {
  struct Adoption {
    std::string broker;
    bool force = false;
  };
  const auto adoption = std::make_shared<Adoption>();
  return on_cluster(
      {.name = "adopt",
       .summary = "Make a broker group the owner of the archive that its master uses",
       .notes = "Use this command for a broker that was restored from a backup, or whose\n"
                "archive was lost. The broker then deletes those of the original broker's\n"
                "objects that it does not need. This cannot be undone.",
       .examples = {"keel archive adopt broker-a", "keel archive adopt broker-a --force"},
       .options = {{"broker", "BROKER", "The broker group's name", text(adoption->broker),
                    Times::once},
                   {"--force", "",
                    "Adopt the archive. Without this option, the command only says what\n"
                    "it would do",
                    flag(adoption->force)}}},
      [adoption](const Remote& remote) {
        return remote.confirm(
            admin::adopt_archive(remote.cluster, adoption->broker, adoption->force),
            "broker {broker} has adopted its archive, with {inherited_bytes} inherited "
            "byte{inherited_bytes:s}");
      });
}

}  // namespace

Command archive_command() {
  return {.name = "archive",
          .summary = "Work with the archives that keep topics for longer than the log",
          .subcommands = {archive_status(), archive_adopt()}};
}

}  // namespace keel::cli
