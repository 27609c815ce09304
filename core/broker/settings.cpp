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
    {"name", KEEL_SETTING_TEXT, R"("broker-a")", "The broker's name in routes."},
    {"cluster", KEEL_SETTING_TEXT, R"("DefaultCluster")", "The cluster that it belongs to."},
    {"advertise", KEEL_SETTING_TEXT, nullptr,
     "The host, or host:port, that clients are told to dial. Unset: the listening address."},
    {"nameservers", KEEL_SETTING_LIST, nullptr,
     "The name servers to register with and to get routes from, each as host:port. Unset: those "
     "in NAMESRV_ADDR."},
    {"secret", KEEL_SETTING_SECRET, nullptr,
     "The same on every node. Replicas, brokers that register, proxies and consoles must know it."},
    {"second_secret", KEEL_SETTING_SECRET, nullptr,
     "It is accepted from other nodes as secret is, so that the cluster can change from one to the "
     "other."},
    {"drain_time", KEEL_SETTING_DURATION, R"("0s")",
     "How long the node goes on serving after SIGTERM, while its clients move to other nodes.",
     nullptr, 0, 3'600'000},
    {"drop_stranded", KEEL_SETTING_INTEGER, nullptr,
     "Lets a slave drop the messages that its promoted master lacks. Give the number from the "
     "slave's report of them, which fits no later messages.",
     nullptr, 0, std::numeric_limits<std::int64_t>::max()},
    {"auto_create_topics", KEEL_SETTING_BOOLEAN, "true",
     "Create a topic when a producer first sends to it."},
    {"auto_create_groups", KEEL_SETTING_BOOLEAN, "true",
     "Create a group when a consumer first uses it."},
    {"max_message_size", KEEL_SETTING_SIZE, R"("4MiB")", "The largest body, or whole batch.",
     nullptr, 1, largest_message_bytes},
    {"delay_levels", KEEL_SETTING_DURATIONS,
     R"(["1s", "5s", "10s", "30s", "1m", "2m", "3m", "4m", "5m", "6m", "7m", "8m", "9m", "10m", )"
     R"("20m", "30m", "1h", "2h"])",
     "The delays of levels 1, 2 and so on. Retries back off along them, from level 3.", nullptr, 1,
     max_delay_ms},
    {"transaction_timeout", KEEL_SETTING_DURATION, R"("6s")",
     "How long a half message waits before its producers are first asked.", nullptr, 1,
     max_delay_ms},
    {"transaction_check_interval", KEEL_SETTING_DURATION, R"("30s")",
     "How long it waits between checks.", nullptr, 1, max_delay_ms},
    {"transaction_max_checks", KEEL_SETTING_INTEGER, "15",
     "After so many checks it moves to TRANS_CHECK_MAX_TIME_TOPIC.", nullptr, 1, 1'000'000},
    {"max_pending_size", KEEL_SETTING_SIZE, R"("8GiB")",
     "How much may wait as delayed, half and retried messages, which retention never deletes."},
    {"archive_object_size", KEEL_SETTING_SIZE, R"("64MiB")",
     "About how many bytes of messages go into one archived object. At most an eighth of the "
     "memory budget is used.",
     nullptr, std::int64_t{4} << 10, std::int64_t{256} << 20},
    {"max_memory", KEEL_SETTING_SIZE, nullptr,
     "The memory that the node may use, if that is less than its cgroup or its machine allows. "
     "Half "
     "of it is the budget for buffers, waiting requests, replies, filters and state.",
     nullptr, std::int64_t{128} << 20, std::numeric_limits<std::int64_t>::max()},
    {"test_controls", KEEL_SETTING_BOOLEAN, "false",
     "Allow `keel clock advance`, `keel fault` and `keel reset`, which deletes everything. With no "
     "users, any client may run them."},
});

constexpr auto topic_table = std::to_array<keel_setting>({
    {"queues", KEEL_SETTING_INTEGER, "8",
     "How many queues it has. The default takes none from a topic that has more.", nullptr, 1,
     max_queues_per_topic},
    {"write_queues", KEEL_SETTING_INTEGER, nullptr,
     "How many of them producers use. Unset: all. Lower it to drain a queue before removing it.",
     nullptr, 1, max_queues_per_topic},
    {"access", KEEL_SETTING_TEXT, R"("read_write")", "What clients may do with it.",
     "read_write|read|write|none"},
    {"message_type", KEEL_SETTING_TEXT, nullptr,
     "The only type of message that it takes. Unset: any, but only normal ones over gRPC.",
     "normal|fifo|delay|transaction|priority|lite|mixed"},
    {"lite_expiration", KEEL_SETTING_DURATION, nullptr,
     "A lite topic that has been read to its end is deleted so long after its last message. Unset: "
     "once retention has taken all its messages.",
     nullptr, 60'000, 30 * TimeMs{86'400'000}},
    {"retention", KEEL_SETTING_DURATION, nullptr,
     "How long its messages are kept, read or not. A time longer than the log's needs an archive. "
     "Unset: what `keel topic update` has set, or else the log's.",
     "forever", shortest_retention_ms, kept_forever},
    {"retention_size", KEEL_SETTING_SIZE, nullptr,
     "Its oldest messages are deleted when it holds more than this on one broker.", nullptr,
     least_retention_bytes, std::numeric_limits<std::int64_t>::max()},
});

constexpr auto group_table = std::to_array<keel_setting>({
    {"enabled", KEEL_SETTING_BOOLEAN, "true", "Whether its members receive messages."},
    {"broadcast", KEEL_SETTING_BOOLEAN, "true", "Whether its members may use broadcasting."},
    {"fifo", KEEL_SETTING_BOOLEAN, "false",
     "Whether gRPC consumers get each message group in order, one reply at a time."},
    {"max_retries", KEEL_SETTING_INTEGER, "16",
     "Retries before a message is dead-lettered, unless the client gives its own number.", nullptr,
     0, 1'000'000'000},
    {"start", KEEL_SETTING_TEXT, R"("rocketmq")",
     "Where it starts on a new topic. RocketMQ's rule: at the first message of a young queue, and "
     "otherwise where the client asks.",
     "rocketmq|first|last"},
    {"allocator", KEEL_SETTING_TEXT, nullptr,
     "The allocator for members that ask the broker for queues. Unset: the one that they name."},
    {"filter", KEEL_SETTING_TEXT, nullptr,
     "An SQL92 expression. The group's members get only what both it and their own filter select."},
    {"lite_parent", KEEL_SETTING_TEXT, nullptr,
     "Makes it a FIFO group that reads the lite topics of this topic."},
    {"lite_model", KEEL_SETTING_TEXT, R"("shared")",
     "With lite_parent: whether a lite topic's subscribers take turns, the newest has it alone, or "
     "the members share all lite topics without subscribing.",
     "shared|exclusive|wildcard"},
    {"dead_letter_retention", KEEL_SETTING_DURATION, nullptr,
     "How long its dead letters are kept. A time longer than the log's needs an archive.",
     "forever", shortest_retention_ms, kept_forever},
    {"dead_letter_retention_size", KEEL_SETTING_SIZE, nullptr,
     "Its oldest dead letters are deleted when they take more than this on one broker.", nullptr,
     least_retention_bytes, std::numeric_limits<std::int64_t>::max()},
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
