// `keel fault`

#include <keel/faults.hpp>

#include "cli/commands/commands.hpp"
#include "cli/framework/remote.hpp"

namespace keel::cli {
namespace {

Result<std::int32_t> parse_fault_delay(const std::string& typed) {
  const Result<client::Duration> delay = parse_duration(typed);
  if (!delay) return delay.error();
  if (delay->count() > Faults::max_delay_ms) return misuse("Write at most 1m.");
  return static_cast<std::int32_t>(delay->count());
}

Status inject(const Remote& remote, const Faults& faults, std::string_view sentence) {
  const remoting::requests::InjectFaults request{
      faults.send_errors,   faults.full_disk,     faults.read_errors,
      faults.send_delay_ms, faults.read_delay_ms, faults.sync_errors,
      faults.lost_answers,  faults.topic,         faults.nth};
  return remote.confirm(on_every_master(remote.cluster, request), sentence);
}

}  // namespace

Command fault_command() {
  const auto faults = std::make_shared<Faults>();
  const Command set = on_cluster(
      {.name = "set",
       .summary = "Have these faults in place of those before",
       .notes = "It needs [storage.faulty], and test_controls = true under [broker].",
       .examples = {"keel fault set --full-disk 100",
                    "keel fault set --send-errors 10 --read-delay 50ms",
                    "keel fault set --lost-answers 100 --topic orders --nth 3"},
       .options =
           {{"--send-errors", "PERCENT", "Sends that fail to be written",
             number(faults->send_errors, 0, 100)},
            {"--full-disk", "PERCENT", "Sends that find the disk full",
             number(faults->full_disk, 0, 100)},
            {"--read-errors", "PERCENT", "Reads that fail", number(faults->read_errors, 0, 100)},
            {"--send-delay", "DURATION", "For each send",
             parsed(faults->send_delay_ms, parse_fault_delay)},
            {"--read-delay", "DURATION", "For each read",
             parsed(faults->read_delay_ms, parse_fault_delay)},
            {"--sync-errors", "PERCENT",
             "Syncs that fail. After one, the broker stores nothing more",
             number(faults->sync_errors, 0, 100)},
            {"--lost-answers", "PERCENT", "Sends that are stored, but answered with an error",
             number(faults->lost_answers, 0, 100)},
            {"--topic", "NAME", "Only the calls that concern this topic", text(faults->topic)},
            {"--nth", "N", "Only the Nth call of each kind from now on",
             number(faults->nth, 1, 1'000'000'000)}}},
      [faults](const Remote& remote) {
        return inject(remote, *faults, "set the faults of {brokers}");
      });
  const Command clear = on_cluster(
      {.name = "clear", .summary = "Have no faults", .examples = {"keel fault clear"}},
      [](const Remote& remote) { return inject(remote, {}, "cleared the faults of {brokers}"); });
  return {.name = "fault",
          .summary = "For tests: make the storage go wrong",
          .subcommands = {set, clear}};
}

}  // namespace keel::cli
