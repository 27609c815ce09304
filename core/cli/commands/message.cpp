// `keel message`

#include "admin/search.hpp"
#include "cli/commands/commands.hpp"
#include "cli/framework/message_pages.hpp"
#include "cli/framework/remote.hpp"
#include "cli/framework/tables.hpp"
#include "cli/framework/terminal.hpp"

namespace keel::cli {
namespace {

Status show_found(const Remote& remote, admin::Search search) {
  const auto found =
      read_pages(search.paging, [&] { return find_messages(remote.cluster, search); });
  if (!found) return found.error();
  Json messages = Json::array();
  for (const admin::Preview& message : *found) messages.push_back(found_json(message));
  if (remote.wants_json) return remote.show(messages);
  for (const Json& message : messages) {
    if (&message != &messages.front()) print_line("");
    print_tables(message);
  }
  return {};
}

Command message_find() {
  const auto search = std::make_shared<admin::Search>();
  return on_cluster(
      {.name = "find",
       .summary = "Show the messages that have an id or a key",
       .notes = "It also finds the messages that wait for a timer or a transaction.",
       .examples = {"keel message find orders --key order-7",
                    "keel message find --id 7F000001A3C41B2C9D5E0F4A21C80000"},
       .options = with_paging_options(
           {{"topic", "TOPIC", "Default: every topic", topic_name(search->topic)},
            {"--id", "ID", "The producer's, or the one that the broker gave", text(search->id)},
            {"--key", "KEY", "One of the message's keys", text(search->key)}},
           search->paging),
       .check =
           [search] {
             return search->id.empty() == search->key.empty() ? misuse("give either --id or --key")
                                                              : Status{};
           }},
      [search](const Remote& remote) { return show_found(remote, *search); });
}

Command message_explain() {
  const auto search = std::make_shared<admin::Search>();
  return on_cluster(
      {.name = "explain",
       .summary = "Tell, for each group, what has become of a message",
       .notes =
           "It is waiting, scheduled, in flight, consumed, being retried, dead, filtered out,\n"
           "discarded, skipped, before start, passed or withdrawn.",
       .examples = {"keel message explain 7F000001A3C41B2C9D5E0F4A21C80000"},
       .options = {{"id", "ID", "The producer's, or the one that the broker gave", text(search->id),
                    Times::once},
                   {"--topic", "TOPIC", "Default: every topic", topic_name(search->topic)}}},
      [search](const Remote& remote) {
        return remote.show(explain_message(remote.cluster, *search));
      });
}

}  // namespace

Command message_command() {
  return {.name = "message",
          .summary = "Look messages up",
          .subcommands = {message_find(), message_explain()}};
}

}  // namespace keel::cli
