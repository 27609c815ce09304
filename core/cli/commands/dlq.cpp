// `keel dlq`

#include <fmt/format.h>

#include "admin/dead_letters.hpp"
#include "cli/commands/commands.hpp"
#include "cli/framework/message_pages.hpp"
#include "cli/framework/remote.hpp"
#include "cli/framework/terminal.hpp"

namespace keel::cli {
namespace {

Json dead_letter_row(const client::Received& message) {
  constexpr int most_characters = 60;
  return {{"id", message.id},
          {"topic", message.topic},
          {"died_at", admin::time_json(message.stored_at)},
          {"tag", message.tag},
          {"keys", message.keys},
          {"body", fmt::format("{:.{}}", message.body, most_characters)}};
}

Status show_dead_letters(const Remote& remote, admin::DeadLetterList list) {
  constexpr std::string_view none = "there are no dead letters";
  if (list.group.empty()) return remote.show(list_groups_with_dead_letters(remote.cluster), none);
  const auto messages =
      read_pages(list.paging, [&] { return list_dead_letters(remote.cluster, list); });
  if (!messages) return messages.error();
  Json rows = Json::array();
  for (const client::Received& message : *messages)
    rows.push_back((remote.wants_json ? admin::message_json : dead_letter_row)(message));
  return remote.show(rows, none);
}

Command dlq_list() {
  const auto list = std::make_shared<admin::DeadLetterList>();
  return on_cluster(
      {.name = "list",
       .summary = "List a consumer group's dead letters, or which consumer groups have any",
       .examples = {"keel dlq list", "keel dlq list billing --json"},
       .options = with_paging_options(
           {{"group", "GROUP", "The consumer group", group_name(list->group)}}, list->paging)},
      [list](const Remote& remote) { return show_dead_letters(remote, *list); });
}

Command dlq_redrive() {
  const auto request = std::make_shared<admin::Redrive>();
  return on_cluster(
      {.name = "redrive",
       .summary = "Deliver a consumer group's dead letters to it again",
       .notes = "The messages go through the consumer group's retry topic, so no other\n"
                "consumer group sees them. Each message starts with a retry count of 0, and\n"
                "is no longer listed as a dead letter.",
       .examples = {"keel dlq redrive billing", "keel dlq redrive billing --to-topic"},
       .options = {{"group", "GROUP", "The consumer group", group_name(request->group),
                    Times::once},
                   {"--id", "ID", "Act only on the dead letter with this id", text(request->id)},
                   {"--to-topic", "",
                    "Send each message to its original topic again, so that every\n"
                    "consumer group gets it",
                    flag(request->to_topic)}}},
      [request](const Remote& remote) {
        const Result<Json> redriven = [&] {
          Progress progress{"redriven"};
          return redrive(remote.cluster, *request, std::ref(progress));
        }();
        return remote.confirm(redriven, "redrove {redriven} dead letter{redriven:s} of {group}");
      });
}

Command dlq_discard() {
  const auto request = std::make_shared<admin::Discard>();
  return on_cluster(
      {.name = "discard",
       .summary = "Discard a consumer group's dead letters permanently",
       .notes = "Discarded dead letters are no longer listed, and can never be redriven.",
       .examples = {"keel dlq discard billing --all"},
       .options = {{"group", "GROUP", "The consumer group", group_name(request->group),
                    Times::once},
                   {"--id", "ID", "Act only on the dead letter with this id", text(request->id)},
                   {"--all", "", "Discard all of the consumer group's dead letters",
                    flag(request->all)}},
       .check =
           [request] {
             return request->id.empty() == request->all ? Status{}
                                                        : misuse("give either --id or --all");
           }},
      [request](const Remote& remote) {
        const Result<Json> discarded = [&] {
          Progress progress{"discarded"};
          return discard_dead_letters(remote.cluster, *request, std::ref(progress));
        }();
        return remote.confirm(discarded,
                              "discarded {discarded} dead letter{discarded:s} of {group}");
      });
}

}  // namespace

Command dlq_command() {
  return {.name = "dlq",
          .summary = "Work with dead letters: messages that have used up their retries",
          .subcommands = {dlq_list(), dlq_redrive(), dlq_discard()}};
}

}  // namespace keel::cli
