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
       .summary = "Set the storage's faults, replacing all earlier ones",
       .notes = "This command needs [storage.faulty], and test_controls = true under\n"
                "[broker].",
       .examples = {"keel fault set --full-disk 100",
                    "keel fault set --send-errors 10 --read-delay 50ms",
                    "keel fault set --lost-answers 100 --topic orders --nth 3"},
       .options = {{"--send-errors", "PERCENT", "Fail the write of this percentage of sends",
                    number(faults->send_errors, 0, 100)},
                   {"--full-disk", "PERCENT", "Report a full disk to this percentage of sends",
                    number(faults->full_disk, 0, 100)},
                   {"--read-errors", "PERCENT", "Fail this percentage of reads",
                    number(faults->read_errors, 0, 100)},
                   {"--send-delay", "DURATION", "Delay each send by this long",
                    parsed(faults->send_delay_ms, parse_fault_delay)},
                   {"--read-delay", "DURATION", "Delay each read by this long",
                    parsed(faults->read_delay_ms, parse_fault_delay)},
                   {"--sync-errors", "PERCENT",
                    "Fail this percentage of syncs. After a failed sync, the broker\n"
                    "stores nothing more",
                    number(faults->sync_errors, 0, 100)},
                   {"--lost-answers", "PERCENT",
                    "Store this percentage of sends, but answer them with an error",
                    number(faults->lost_answers, 0, 100)},
                   {"--topic", "NAME",
                    "Affect only the storage calls that write or read this topic",
                    text(faults->topic)},
                   {"--nth", "N", "Affect only the Nth call of each kind, counted from now",
                    number(faults->nth, 1, 1'000'000'000)}}},
      [faults](const Remote& remote) {
        return inject(remote, *faults, "set the faults of {brokers}");
      });
  const Command clear = on_cluster(
      {.name = "clear", .summary = "Remove all faults", .examples = {"keel fault clear"}},
      [](const Remote& remote) { return inject(remote, {}, "cleared the faults of {brokers}"); });
  return {.name = "fault",
          .summary = "For tests: make the storage fail or slow down",
          .subcommands = {set, clear}};
}

}  // namespace keel::cli
