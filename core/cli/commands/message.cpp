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
       .summary = "Show the messages that have a given id or key",
       .notes = "This command also finds messages that are waiting for a timer or a\n"
                "transaction.",
       .examples = {"keel message find orders --key order-7",
                    "keel message find --id 7F000001A3C41B2C9D5E0F4A21C80000"},
       .options = with_paging_options(
           {{"topic", "TOPIC", "Search only this topic. Default: every topic",
             topic_name(search->topic)},
            {"--id", "ID", "The id to search for, given by the producer or by the broker",
             text(search->id)},
            {"--key", "KEY", "The key to search for, which can be any of a message's keys",
             text(search->key)}},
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
       .summary = "Show what has happened to a message in each consumer group",
       .notes = "The message's state is one of: waiting, scheduled, in flight, consumed,\n"
                "being retried, dead, filtered out, discarded, skipped, before start, passed\n"
                "or withdrawn.",
       .examples = {"keel message explain 7F000001A3C41B2C9D5E0F4A21C80000"},
       .options = {{"id", "ID", "The id to search for, given by the producer or by the broker",
                    text(search->id), Times::once},
                   {"--topic", "TOPIC", "Search only this topic. Default: every topic",
                    topic_name(search->topic)}}},
      [search](const Remote& remote) {
        return remote.show(explain_message(remote.cluster, *search));
      });
}

}  // namespace

Command message_command() {
  return {.name = "message",
          .summary = "Look up messages",
          .subcommands = {message_find(), message_explain()}};
}

}  // namespace keel::cli
