#include "broker/settings.hpp"

#include <array>
#include <cctype>
#include <limits>

#include "broker/deferred/delay_levels.hpp"
#include "common/limits.hpp"
#include "common/lite_rules.hpp"
#include "common/retention_rules.hpp"

namespace keel::broker {
namespace {

constexpr auto broker_table = std::to_array<keel_setting>({
    {"name", KEEL_SETTING_TEXT, R"("broker-a")",
     "The broker's name, as clients see it in routes. All replicas of a broker group have the same "
     "name."},
    {"cluster", KEEL_SETTING_TEXT, R"("DefaultCluster")",
     "The name of the cluster that the broker belongs to."},
    {"advertise", KEEL_SETTING_TEXT, nullptr,
     "The host, or host:port, that clients are told to connect to. If unset, they are given the "
     "listening address."},
    {"nameservers", KEEL_SETTING_LIST, nullptr,
     "The name servers that this node registers with and gets routes from, each as host:port. If "
     "unset, Keel uses those in NAMESRV_ADDR."},
    {"secret", KEEL_SETTING_SECRET, nullptr,
     "The cluster's secret, which must be the same on every node. Replicas, brokers that register, "
     "proxies and consoles must all know it."},
    {"second_secret", KEEL_SETTING_SECRET, nullptr,
     "Another secret that this node also accepts from other nodes. It lets a running cluster "
     "change from one secret to the other."},
    {"drain_time", KEEL_SETTING_DURATION, R"("0s")",
     "How long the node goes on serving after SIGTERM, while its clients move to other nodes.",
     nullptr, 0, 3'600'000},
    {"drop_stranded", KEEL_SETTING_INTEGER, nullptr,
     "Lets a slave drop its stranded messages: those that its promoted master does not have. Give "
     "the number from the slave's report of these messages. That number never applies to messages "
     "that are stranded later.",
     nullptr, 0, std::numeric_limits<std::int64_t>::max()},
    {"auto_create_topics", KEEL_SETTING_BOOLEAN, "true",
     "Create a topic when a producer first sends to it."},
    {"auto_create_groups", KEEL_SETTING_BOOLEAN, "true",
     "Create a consumer group when a consumer first uses it."},
    {"max_message_size", KEEL_SETTING_SIZE, R"("4MiB")",
     "The largest size of a message's body, or of a whole batch of messages.", nullptr, 1,
     largest_message_bytes},
    {"delay_levels", KEEL_SETTING_DURATIONS,
     R"(["1s", "5s", "10s", "30s", "1m", "2m", "3m", "4m", "5m", "6m", "7m", "8m", "9m", "10m", )"
     R"("20m", "30m", "1h", "2h"])",
     "The delays of delay levels 1, 2 and so on. Retries use them too: the first retry waits for "
     "level 3, and each later retry for the next level.",
     nullptr, 1, max_delay_ms},
    {"transaction_timeout", KEEL_SETTING_DURATION, R"("6s")",
     "How long a half message (the message of an open transaction) waits before the broker first "
     "asks its producers for the outcome.",
     nullptr, 1, max_delay_ms},
    {"transaction_check_interval", KEEL_SETTING_DURATION, R"("30s")",
     "How long the broker waits between two checks of an open transaction.", nullptr, 1,
     max_delay_ms},
    {"transaction_max_checks", KEEL_SETTING_INTEGER, "15",
     "After this many checks, the message of a transaction that is still open moves to the topic "
     "TRANS_CHECK_MAX_TIME_TOPIC.",
     nullptr, 1, 1'000'000},
    {"max_pending_size", KEEL_SETTING_SIZE, R"("8GiB")",
     "The largest total size of the delayed messages, half messages and retries that are waiting. "
     "Retention never deletes these messages."},
    {"archive_object_size", KEEL_SETTING_SIZE, R"("64MiB")",
     "About how many bytes of messages go into one archived object. Keel lowers this to an eighth "
     "of the memory budget if it is larger.",
     nullptr, std::int64_t{4} << 10, std::int64_t{256} << 20},
    {"max_memory", KEEL_SETTING_SIZE, nullptr,
     "The memory that the node may use. It applies only if it is less than what the node's cgroup "
     "or machine allows. Half of the node's memory is the memory budget, which covers buffers, "
     "waiting requests, replies, filters and state.",
     nullptr, std::int64_t{128} << 20, std::numeric_limits<std::int64_t>::max()},
    {"test_controls", KEEL_SETTING_BOOLEAN, "false",
     "Allow `keel clock advance`, `keel fault` and `keel reset`. `keel reset` deletes everything. "
     "If the broker has no users, any client may run these commands."},
});

constexpr auto topic_table = std::to_array<keel_setting>({
    {"queues", KEEL_SETTING_INTEGER, "8",
     "How many queues the topic has. If you leave this out, a topic that already has more than the "
     "default keeps all its queues.",
     nullptr, 1, max_queues_per_topic},
    {"write_queues", KEEL_SETTING_INTEGER, nullptr,
     "How many of the queues producers send to. If unset, they send to all. Lower it to drain a "
     "queue before you remove that queue.",
     nullptr, 1, max_queues_per_topic},
    {"access", KEEL_SETTING_TEXT, R"("read_write")",
     "Whether clients may read the topic, write to it, both or neither.",
     "read_write|read|write|none"},
    {"message_type", KEEL_SETTING_TEXT, nullptr,
     "The only type of message that the topic accepts. If unset, it accepts every type, but over "
     "gRPC only normal messages.",
     "normal|fifo|delay|transaction|priority|lite|mixed"},
    {"lite_expiration", KEEL_SETTING_DURATION, nullptr,
     "A lite topic that has been read to its end is deleted this long after its last message. If "
     "unset, a lite topic is deleted once retention has deleted all its messages.",
     nullptr, 60'000, 30 * TimeMs{86'400'000}},
    {"retention", KEEL_SETTING_DURATION, nullptr,
     "How long the topic's messages are kept, whether or not they were read. A time longer than "
     "the log's retention needs an archive. If unset, the topic uses the time that `keel topic "
     "update` has set, or else the log's retention.",
     "forever", shortest_retention_ms, kept_forever},
    {"retention_size", KEEL_SETTING_SIZE, nullptr,
     "The topic's oldest messages are deleted when it holds more than this on one broker.", nullptr,
     least_retention_bytes, std::numeric_limits<std::int64_t>::max()},
});

constexpr auto group_table = std::to_array<keel_setting>({
    {"enabled", KEEL_SETTING_BOOLEAN, "true",
     "Whether the consumer group's members receive messages."},
    {"broadcast", KEEL_SETTING_BOOLEAN, "true",
     "Whether the consumer group's members may use broadcasting."},
    {"fifo", KEEL_SETTING_BOOLEAN, "false",
     "Whether gRPC consumers get the messages of each message group in order. A message group's "
     "next messages then wait until those of the previous reply are finished."},
    {"max_retries", KEEL_SETTING_INTEGER, "16",
     "How many times a message is retried before it becomes a dead letter, unless the client gives "
     "its own number.",
     nullptr, 0, 1'000'000'000},
    {"start", KEEL_SETTING_TEXT, R"("rocketmq")",
     "Where the consumer group starts on a topic that it has not read before. With rocketmq, it "
     "starts at a queue's first message if that message is recent, and otherwise where the client "
     "asks.",
     "rocketmq|first|last"},
    {"allocator", KEEL_SETTING_TEXT, nullptr,
     "The allocator that shares the queues among members that ask the broker for their queues. If "
     "unset, the broker uses the allocator that the members name."},
    {"filter", KEEL_SETTING_TEXT, nullptr,
     "An SQL92 expression for the whole consumer group. A member gets only the messages that match "
     "both this expression and its own filter."},
    {"lite_parent", KEEL_SETTING_TEXT, nullptr,
     "Makes this a FIFO consumer group that reads the lite topics of the topic named here."},
    {"lite_model", KEEL_SETTING_TEXT, R"("shared")",
     "Which member gets a lite topic's messages, if lite_parent is set. With shared, its "
     "subscribers take turns. With exclusive, only its newest subscriber gets them. With wildcard, "
     "the members share all lite topics without subscribing.",
     "shared|exclusive|wildcard"},
    {"dead_letter_retention", KEEL_SETTING_DURATION, nullptr,
     "How long the consumer group's dead letters are kept. A time longer than the log's retention "
     "needs an archive.",
     "forever", shortest_retention_ms, kept_forever},
    {"dead_letter_retention_size", KEEL_SETTING_SIZE, nullptr,
     "The consumer group's oldest dead letters are deleted when they take up more than this on one "
     "broker.",
     nullptr, least_retention_bytes, std::numeric_limits<std::int64_t>::max()},
});

}  // namespace

std::span<const keel_setting> broker_settings() { return broker_table; }
std::span<const keel_setting> topic_settings() { return topic_table; }
std::span<const keel_setting> group_settings() { return group_table; }

TopicConfig read_topic_config(Host table) {
  const std::int64_t queues = table.number("queues");
  const std::string_view access = table.text("access");
  TopicConfig config{
      .read_queues = static_cast<std::int32_t>(queues),
      .write_queues = static_cast<std::int32_t>(table.find_number("write_queues").value_or(queues)),
      .permissions = (access.starts_with("read") ? permission::read : 0) |
                     (access.ends_with("write") ? permission::write : 0)};
  for (const char letter : table.find_text("message_type").value_or("")) {
    config.attributes[message_type_attribute] += static_cast<char>(std::toupper(letter));
    config.attributes[strict_type_attribute] = "true";
  }
  if (const std::optional<TimeMs> time = table.find_number("lite_expiration")) {
    config.attributes[lite_attribute::expiration] = std::to_string((*time + 59'999) / 60'000);
  }
  if (const std::optional<TimeMs> time = table.find_number("retention"))
    config.attributes[retention_attribute::time] = spell_retention(*time);
  if (const std::optional<std::int64_t> bytes = table.find_number("retention_size"))
    config.attributes[retention_attribute::size] = std::to_string(*bytes);
  return config;
}

GroupConfig read_group_config(Host table) {
  GroupConfig config{.may_consume = table.flag("enabled"),
                     .may_broadcast = table.flag("broadcast"),
                     .ordered = table.flag("fifo"),
                     .max_retries = static_cast<std::int32_t>(table.number("max_retries")),
                     .allocator = std::string{table.find_text("allocator").value_or("")}};
  if (table.text("start") == "first") config.start = GroupStart::first;
  if (table.text("start") == "last") config.start = GroupStart::last;
  if (const std::optional<std::string_view> parent = table.find_text("lite_parent")) {
    const std::string_view model = table.text("lite_model");
    config.ordered = true;
    config.attributes[lite_attribute::parent] = *parent;
    config.attributes[lite_attribute::model] = model == "exclusive" ? "Exclusive" : "Shared";
    if (model == "wildcard") config.attributes[lite_attribute::wildcard] = "true";
  }
  if (const std::optional<TimeMs> time = table.find_number("dead_letter_retention"))
    config.attributes[retention_attribute::dead_letter_time] = spell_retention(*time);
  if (const std::optional<std::int64_t> bytes = table.find_number("dead_letter_retention_size"))
    config.attributes[retention_attribute::dead_letter_size] = std::to_string(*bytes);
  return config;
}

}  // namespace keel::broker
