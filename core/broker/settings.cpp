#include "broker/settings.hpp"

#include <array>

namespace keel::broker {
namespace {

constexpr auto broker_table = std::to_array<keel_setting>({
    {"name", KEEL_SETTING_TEXT, R"("broker-a")", "The broker's name in routes."},
    {"cluster", KEEL_SETTING_TEXT, R"("DefaultCluster")", "The cluster that it belongs to."},
    {"advertise", KEEL_SETTING_TEXT, nullptr,
     "The host, or host:port, that clients are told to dial. Unset: the listening address."},
    {"auto_create_topics", KEEL_SETTING_BOOLEAN, "true",
     "Create a topic when a producer first sends to it."},
    {"auto_create_groups", KEEL_SETTING_BOOLEAN, "true",
     "Create a group when a consumer first uses it."},
    // A Remoting frame holds 16 MiB, and a reply needs room for more than the body.
    {"max_message_size", KEEL_SETTING_SIZE, R"("4MiB")", "The largest body, or whole batch.",
     nullptr, 1, 15 << 20},
});

constexpr auto topic_table = std::to_array<keel_setting>({
    {"queues", KEEL_SETTING_INTEGER, "8", "How many queues it has.", nullptr, 1,
     max_queues_per_topic},
    {"write_queues", KEEL_SETTING_INTEGER, nullptr,
     "How many of them producers use. Unset: all. Lower it to drain a queue before removing it.",
     nullptr, 1, max_queues_per_topic},
    {"access", KEEL_SETTING_TEXT, R"("read_write")", "What clients may do with it.",
     "read_write|read|write|none"},
});

constexpr auto group_table = std::to_array<keel_setting>({
    {"consume", KEEL_SETTING_BOOLEAN, "true", "Whether its members receive messages."},
    {"broadcast", KEEL_SETTING_BOOLEAN, "true", "Whether its members may use broadcasting."},
});

}  // namespace

std::span<const keel_setting> broker_settings() { return broker_table; }
std::span<const keel_setting> topic_settings() { return topic_table; }
std::span<const keel_setting> group_settings() { return group_table; }

TopicConfig read_topic_config(Host table) {
  const std::int64_t queues = table.number("queues");
  const std::string_view access = table.text("access");
  return {
      .read_queues = static_cast<std::int32_t>(queues),
      .write_queues = static_cast<std::int32_t>(table.find_number("write_queues").value_or(queues)),
      .permissions = (access.starts_with("read") ? permission::read : 0) |
                     (access.ends_with("write") ? permission::write : 0)};
}

GroupConfig read_group_config(Host table) {
  return {.may_consume = table.flag("consume"), .may_broadcast = table.flag("broadcast")};
}

}  // namespace keel::broker
