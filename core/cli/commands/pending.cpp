// `keel timer` and `keel transaction`

#include <fmt/core.h>

#include "admin/pending.hpp"
#include "cli/commands/commands.hpp"
#include "cli/framework/remote.hpp"
#include "cli/framework/tables.hpp"
#include "cli/framework/terminal.hpp"

namespace keel::cli {
namespace {

Status show_pending(const Remote& remote, const admin::PendingList& list) {
  const Result<Json> page = list_pending(remote.cluster, list);
  if (!page) return page.error();
  Status whole;
  if (const Json& absent = page->at("absent_brokers"); !absent.empty()) {
    whole = Error{
        Cause::unavailable,
        fmt::format("the list lacks what is on {}. See `keel cluster status`.", cell_of(absent))};
  }
  if (remote.wants_json) return client::all_of({remote.show(page), whole});
  const bool lists_timers = list.kind == PendingKind::timer;
  const Json& rows = page->at(lists_timers ? "timers" : "transactions");
  const Status shown = remote.show(
      rows, lists_timers ? "there are no pending timers" : "there are no open transactions");
  if (const Json& next = page->at("next"); !next.is_null()) {
    print_error(fmt::format("these are {} of {}. For the next ones, add --after {}", rows.size(),
                            cell_of(page->at("total")), cell_of(next)));
  }
  return client::all_of({shown, whole});
}

Command pending_list(PendingKind kind, Command command) {
  const auto list = std::make_shared<admin::PendingList>(admin::PendingList{kind});
  command.options = {
      {"topic", "TOPIC", "List only the messages of this topic", topic_name(list->topic)},
      {"--count", "N", "List at most this many messages, up to 1000. Default: 100",
       number(list->count, 1, PendingQuery::max_count)},
      {"--after", "MARK", "List the next page. The previous page prints the MARK to give",
       text(list->after)}};
  return on_cluster(std::move(command),
                    [list](const Remote& remote) { return show_pending(remote, *list); });
}

Command pending_change(PendingChange::Action action, const char* sentence, Command command) {
  const auto change = std::make_shared<PendingChange>(PendingChange{action});
  command.options = {
      {"topic", "TOPIC", "The message's topic", topic_name(change->topic), Times::once},
      {"id", "ID", "The message's id, as the list shows it", text(change->id), Times::once}};
  return on_cluster(std::move(command), [change, sentence](const Remote& remote) {
    return remote.confirm(change_pending(remote.cluster, *change), sentence);
  });
}

}  // namespace

Command timer_command() {
  return {.name = "timer",
          .summary = "Work with delayed messages and retries that are not due yet",
          .subcommands = {
              pending_list(
                  PendingKind::timer,
                  {.name = "list",
                   .summary = "List the pending timers, in the order in which they are due",
                   .notes = "A consumer group's retries are the timers of its topic %RETRY%GROUP.",
                   .examples = {"keel timer list", "keel timer list alarms --count 1000 --json"}}),
              pending_change(
                  PendingChange::Action::cancel_timer,
                  "cancelled {count} timer{count:s} of topic {topic} on {brokers}",
                  {.name = "cancel",
                   .summary = "Cancel a timer, so that its message is never delivered",
                   .examples = {"keel timer cancel alarms 7F0000010D2A18B4AAC2000000000001"}})}};
}

Command transaction_command() {
  return {
      .name = "transaction",
      .summary = "Work with transactions that are not yet committed or rolled back",
      .subcommands = {
          pending_list(
              PendingKind::transaction,
              {.name = "list",
               .summary = "List the open transactions, oldest first",
               .examples = {"keel transaction list", "keel transaction list payments --json"}}),
          pending_change(
              PendingChange::Action::commit,
              "committed {count} transaction{count:s} of topic {topic} on {brokers}",
              {.name = "commit",
               .summary = "Commit a transaction, so that its message is delivered",
               .notes = "Only the first decision counts, so the producer can no longer roll the\n"
                        "transaction back.",
               .examples = {"keel transaction commit payments 7F0000010D2A18B4AAC2000000000001"}}),
          pending_change(
              PendingChange::Action::roll_back,
              "rolled back {count} transaction{count:s} of topic {topic} on {brokers}",
              {.name = "rollback",
               .summary = "Roll a transaction back, so that its message is never delivered",
               .notes = "Only the first decision counts, so the producer can no longer commit the\n"
                        "transaction.",
               .examples = {
                   "keel transaction rollback payments 7F0000010D2A18B4AAC2000000000001"}})}};
}

}  // namespace keel::cli
