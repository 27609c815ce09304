// `keel topic`

#include "admin/copy.hpp"
#include "admin/setting_values.hpp"
#include "admin/topic_changes.hpp"
#include "admin/topics.hpp"
#include "cli/commands/commands.hpp"
#include "cli/framework/remote.hpp"
#include "cli/framework/terminal.hpp"
#include "common/limits.hpp"

namespace keel::cli {
namespace {

Option topic_argument(std::string& name) {
  return {"topic", "TOPIC", "The topic", topic_name(name), Times::once};
}

std::vector<Option> topic_settings(admin::TopicChange& change) {
  return {
      topic_argument(change.name),
      {"--queues", "N",
       "How many queues the topic has on each broker group. Default for a\n"
       "new topic: 8",
       number(change.queues, 1, max_queues_per_topic)},
      {"--write-queues", "N",
       "How many of the queues producers send to. Default: all, unless\n"
       "this number was lowered before",
       number(change.write_queues, 1, max_queues_per_topic)},
      choice("--message-type", admin::message_type_words,
             "The type of message that the topic accepts", text(change.type)),
      choice("--access", admin::access_words,
             "Whether clients may read the topic, write to it, both or neither",
             parsed(change.permissions, admin::parse_access)),
      {"--retention", "DURATION",
       "How long the topic keeps messages. Also takes 'forever', or\n"
       "'default' for the log's retention",
       parsed(change.retention.time, admin::parse_retention_time)},
      {"--retention-size", "SIZE",
       "The most bytes that the topic keeps on each broker group. Give\n"
       "'default' for no limit",
       parsed(change.retention.size, admin::parse_retention_size)},
      {"--broker", "NAME", "Act only on this broker group", text(change.broker)},
      {"--cluster", "NAME", "Act only on the broker groups of this cluster", text(change.cluster)}};
}

Command topic_create() {
  const auto change = std::make_shared<admin::TopicChange>();
  return on_cluster({.name = "create",
                     .summary = "Create a topic on every broker group",
                     .examples = {"keel topic create orders --queues 16",
                                  "keel topic create ledger --queues 1 --message-type fifo",
                                  "keel topic create audit --retention 365d"},
                     .options = topic_settings(*change)},
                    [change](const Remote& remote) {
                      const Result<Json> created = create_topic(remote.cluster, *change);
                      const bool existed = created && (*created)["brokers"].empty();
                      return remote.confirm(created, existed
                                                         ? "topic {topic} exists already"
                                                         : "created topic {topic} on {brokers}");
                    });
}

Command topic_update() {
  const auto change = std::make_shared<admin::TopicChange>();
  std::vector<Option> options = topic_settings(*change);
  options.push_back({"--force", "",
                     "Remove queues or shorten the retention even if messages are lost",
                     flag(change->force)});
  return on_cluster(
      {.name = "update",
       .summary = "Change a topic's settings",
       .notes = "Changing the number of queues moves some message groups to another queue.",
       .examples = {"keel topic update orders --queues 32",
                    "keel topic update orders --access read",
                    "keel topic update clicks --retention 1h --force"},
       .options = options,
       .check =
           [change] {
             return change->has_settings() ? Status{} : misuse("give a setting to change");
           }},
      [change](const Remote& remote) {
        const Result<Json> updated = update_topic(remote.cluster, *change);
        return remote.confirm(updated,
                              updated && updated->contains("unread_removed")
                                  ? "updated topic {topic} on {brokers}; the removed queues had "
                                    "{unread_removed} unread message{unread_removed:s}"
                                  : "updated topic {topic} on {brokers}");
      });
}

Command topic_list() {
  const auto all = std::make_shared<bool>();
  return on_cluster(
      {.name = "list",
       .summary = "List the topics",
       .examples = {"keel topic list", "keel topic list --all --json"},
       .options = {{"--all", "", "Also list retry, dead-letter and system topics", flag(*all)}}},
      [all](const Remote& remote) {
        return remote.show(list_topics(remote.cluster, *all), "there are no topics");
      });
}

Command topic_describe() {
  const auto name = std::make_shared<std::string>();
  return on_cluster(
      {.name = "describe",
       .summary = "Show a topic's settings, queues and consumer groups",
       .examples = {"keel topic describe orders"},
       .options = {topic_argument(*name)}},
      [name](const Remote& remote) { return remote.show(describe_topic(remote.cluster, *name)); });
}

Command topic_delete() {
  const auto name = std::make_shared<std::string>();
  return on_cluster(
      {.name = "delete",
       .summary = "Delete a topic, with its messages and its consumer groups' offsets",
       .examples = {"keel topic delete orders"},
       .options = {topic_argument(*name)}},
      [name](const Remote& remote) {
        return remote.confirm(delete_topic(remote.cluster, *name),
                              "deleted topic {topic} on {brokers}");
      });
}

Command topic_purge() {
  const auto which = std::make_shared<admin::TopicChange>();
  return on_cluster(
      {.name = "purge",
       .summary = "Remove all of a topic's messages, and keep the topic",
       .notes = "This also removes the topic's timers, its open transactions and the retries\n"
                "of its messages. Dead letters are kept.\n"
                "Offsets continue from where they were. A purge cannot be undone.",
       .examples = {"keel topic purge orders", "keel topic purge %DLQ%billing --broker broker-a"},
       .options = {topic_argument(which->name),
                   {"--broker", "NAME", "Act only on this broker group", text(which->broker)}}},
      [which](const Remote& remote) {
        return remote.confirm(
            purge_topic(remote.cluster, which->name, which->broker),
            "purged {messages} message{messages:s}, {timers} timer{timers:s} and {transactions} "
            "transaction{transactions:s} of topic {topic} on {brokers}");
      });
}

Command topic_copy() {
  const auto copy = std::make_shared<admin::Copy>();
  return on_cluster(
      {.name = "copy",
       .summary = "Copy a topic's messages to another topic, such as one with more queues",
       .notes = "Copies the messages that the source topic holds now, and spreads them over\n"
                "the target topic's queues. The copies keep their ids, tags, keys and\n"
                "properties, and their order within each message group.",
       .examples = {"keel topic copy orders orders-wide --queues 64",
                    "keel topic copy orders orders-wide --group billing --commit"},
       .options =
           {{"source", "TOPIC", "The topic to copy from", topic_name(copy->source), Times::once},
            {"target", "TOPIC", "The topic to copy to", topic_name(copy->target), Times::once},
            {"--queues", "N", "Create the target topic with this many queues",
             number(copy->queues, 1, max_queues_per_topic)},
            {"--group", "GROUP", "Copy only the messages that this consumer group has not read",
             group_name(copy->group)},
            {"--commit", "",
             "Move the offsets of --group past the copied messages. Stop that\n"
             "consumer group first",
             flag(copy->commits)}},
       .check =
           [copy] {
             return copy->commits && copy->group.empty() ? misuse("--commit needs --group")
                                                         : Status{};
           }},
      [copy](const Remote& remote) {
        const Result<Json> copied = [&] {
          Progress progress{"copied"};
          return copy_topic(remote.cluster, *copy, std::ref(progress));
        }();
        return remote.confirm(copied,
                              "copied {copied} message{copied:s} from {source} to {target}");
      });
}

}  // namespace

Command topic_command() {
  return {.name = "topic",
          .summary = "Work with topics",
          .subcommands = {topic_create(), topic_list(), topic_describe(), topic_update(),
                          topic_purge(), topic_delete(), topic_copy()}};
}

}  // namespace keel::cli
