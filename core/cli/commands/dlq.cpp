// `keel dlq`

#include <fmt/format.h>

#include "admin/dead_letters.hpp"
#include "cli/commands/commands.hpp"
#include "cli/framework/remote.hpp"
#include "cli/framework/terminal.hpp"

namespace keel::cli {
namespace {

struct DeadLetterQuery {
  std::string group;
  std::size_t count = 100;
};

Json dead_letter_row(const client::Received& message) {
  constexpr int most_characters = 60;
  return {{"id", message.id},
          {"topic", message.topic},
          {"died_at", admin::time_json(message.stored_at)},
          {"tag", message.tag},
          {"keys", message.keys},
          {"body", fmt::format("{:.{}}", message.body, most_characters)}};
}

Status show_dead_letters(const Remote& remote, const DeadLetterQuery& query) {
  constexpr std::string_view none = "there are no dead letters";
  if (query.group.empty()) return remote.show(list_groups_with_dead_letters(remote.cluster), none);
  const auto messages = list_dead_letters(remote.cluster, query.group, query.count + 1);
  if (!messages) return messages.error();
  Json rows = Json::array();
  for (const client::Received& message : *messages) {
    if (rows.size() < query.count)
      rows.push_back((remote.wants_json ? admin::message_json : dead_letter_row)(message));
  }
  if (messages->size() > rows.size()) {
    print_error(fmt::format("these are the oldest {}. Raise --count for more.", rows.size()));
  }
  return remote.show(rows, none);
}

Command dlq_list() {
  const auto query = std::make_shared<DeadLetterQuery>();
  return on_cluster({.name = "list",
                     .summary = "List a group's dead letters, or the groups that have any",
                     .examples = {"keel dlq list", "keel dlq list billing --json"},
                     .options = {{"group", "GROUP", "The consumer group", group_name(query->group)},
                                 {"--count", "N", "The most to list. Default: 100",
                                  number(query->count, 1, 100'000)}}},
                    [query](const Remote& remote) { return show_dead_letters(remote, *query); });
}

Command dlq_redrive() {
  const auto request = std::make_shared<admin::Redrive>();
  return on_cluster(
      {.name = "redrive",
       .summary = "Deliver a group's dead letters to it once more",
       .notes = "They go through the group's retry topic, so no other group sees them. Each starts "
                "with a\nretry count of 0, and is no longer listed.",
       .examples = {"keel dlq redrive billing", "keel dlq redrive billing --to-topic"},
       .options = {{"group", "GROUP", "The consumer group", group_name(request->group),
                    Times::once},
                   {"--id", "ID", "Only this one", text(request->id)},
                   {"--to-topic", "", "Send each to its topic again, for every group",
                    flag(request->to_topic)}}},
      [request](const Remote& remote) {
        const Result<Json> redriven = [&] {
          Progress progress{"redriven"};
          return redrive(remote.cluster, *request, std::ref(progress));
        }();
        return remote.confirm(redriven, "redrove {redriven} dead letter{redriven:s} of {group}");
      });
}

}  // namespace

Command dlq_command() {
  return {.name = "dlq",
          .summary = "Work with dead letters",
          .subcommands = {dlq_list(), dlq_redrive()}};
}

}  // namespace keel::cli
