// `keel group`

#include "admin/group_changes.hpp"
#include "admin/groups.hpp"
#include "admin/reset.hpp"
#include "admin/setting_values.hpp"
#include "cli/commands/commands.hpp"
#include "cli/framework/remote.hpp"

namespace keel::cli {
namespace {

Option group_argument(std::string& name) {
  return {"group", "GROUP", "The consumer group", group_name(name), Times::once};
}

Command group_list() {
  const auto all = std::make_shared<bool>();
  return on_cluster(
      {.name = "list",
       .summary = "List the consumer groups, with their members, lag and dead letters",
       .examples = {"keel group list"},
       .options = {{"--all", "", "Also list the system's consumer groups", flag(*all)}}},
      [all](const Remote& remote) {
        return remote.show(list_groups(remote.cluster, *all), "there are no groups");
      });
}

Command group_describe() {
  const auto name = std::make_shared<std::string>();
  return on_cluster(
      {.name = "describe",
       .summary = "Show a consumer group's settings, members, and queue owners and lag",
       .examples = {"keel group describe billing"},
       .options = {group_argument(*name)}},
      [name](const Remote& remote) { return remote.show(describe_group(remote.cluster, *name)); });
}

Command group_set() {
  const auto change = std::make_shared<admin::GroupChange>();
  return on_cluster(
      {.name = "set",
       .summary = "Create a consumer group or change its settings, on every broker group",
       .examples = {"keel group set billing --max-retries 3",
                    "keel group set billing --allocator consistent_hash",
                    "keel group set billing --dead-letter-retention 30d"},
       .options = {group_argument(change->name),
                   {"--max-retries", "N",
                    "How many times a message is retried before it becomes a dead letter",
                    number(change->max_retries, 0, admin::most_retries)},
                   {"--allocator", "NAME",
                    "Bind the consumer group to this allocator plugin, which shares the\n"
                    "queues among its members. Give '' to unbind it",
                    parsed(change->allocator,
                           [](const std::string& typed) { return Result<std::string>{typed}; })},
                   choice("--start", admin::start_words,
                          "Where the consumer group starts on a topic that it has not read",
                          text(change->start)),
                   {"--fifo", "true|false",
                    "Whether gRPC consumers get each message group in order",
                    parsed(change->fifo, parse_boolean)},
                   {"--lite-parent", "TOPIC",
                    "Make the consumer group read this topic's lite topics, in order.\n"
                    "Give '' to end that",
                    parsed(change->lite_parent,
                           [](const std::string& typed) { return Result<std::string>{typed}; })},
                   choice("--lite-model", admin::lite_model_words,
                          "Which member gets a lite topic's messages: its subscribers in turn\n"
                          "(shared), its newest subscriber (exclusive), or any member\n"
                          "(wildcard)",
                          text(change->lite_model)),
                   {"--broadcast", "true|false",
                    "Whether the consumer group's members may use broadcasting",
                    parsed(change->broadcast, parse_boolean)},
                   {"--enabled", "true|false", "Whether the consumer group may consume",
                    parsed(change->enabled, parse_boolean)},
                   {"--dead-letter-retention", "DURATION",
                    "How long dead letters are kept. Also takes 'forever', or 'default'\n"
                    "for the log's retention",
                    parsed(change->dead_letter_retention.time, admin::parse_retention_time)},
                   {"--dead-letter-retention-size", "SIZE",
                    "The most bytes of dead letters that each broker group keeps. Give\n"
                    "'default' to remove this limit",
                    parsed(change->dead_letter_retention.size, admin::parse_retention_size)},
                   {"--force", "",
                    "Shorten the dead letters' retention even if there are dead letters",
                    flag(change->force)}}},
      [change](const Remote& remote) {
        return remote.confirm(set_group(remote.cluster, *change), "set group {group} on {brokers}");
      });
}

Command group_reset() {
  const auto reset = std::make_shared<admin::Reset>();
  return on_cluster(
      {.name = "reset",
       .summary = "Move a consumer group's offsets, whether or not it is running",
       .examples = {"keel group reset billing --to 2h",
                    "keel group reset billing --topic orders --to last --dry-run"},
       .options = {group_argument(reset->group),
                   {"--to", "first|last|TIME",
                    "Where the consumer group continues reading. TIME is an age such as\n"
                    "2h, or a date and time",
                    parsed(reset->to, parse_start), Times::once},
                   {"--topic", "TOPIC",
                    "Reset only this topic. Default: all topics that the consumer group\n"
                    "reads",
                    topic_name(reset->topic)},
                   {"--dry-run", "", "Only show how many messages would be skipped or repeated",
                    flag(reset->is_dry_run)}}},
      [reset](const Remote& remote) {
        return remote.show(reset_group(remote.cluster, *reset), "there is no queue to reset");
      });
}

Command group_delete() {
  struct Deletion {
    std::string name;
    bool force = false;
  };
  const auto deletion = std::make_shared<Deletion>();
  return on_cluster(
      {.name = "delete",
       .summary = "Delete a consumer group, with its offsets, retries and dead letters",
       .examples = {"keel group delete billing"},
       .options = {group_argument(deletion->name),
                   {"--force", "", "Delete it even if it has members, retries or dead letters",
                    flag(deletion->force)}}},
      [deletion](const Remote& remote) {
        return remote.confirm(delete_group(remote.cluster, deletion->name, deletion->force),
                              "deleted group {group} on {brokers}");
      });
}

}  // namespace

Command group_command() {
  return {
      .name = "group",
      .summary = "Work with consumer groups",
      .subcommands = {group_list(), group_describe(), group_set(), group_reset(), group_delete()}};
}

}  // namespace keel::cli
