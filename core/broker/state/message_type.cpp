#include "broker/state/message_type.hpp"

#include <algorithm>
#include <array>

#include "broker/state/errors.hpp"

namespace keel::broker {
namespace {

/// In the order of MessageType.
constexpr std::array<std::string_view, 6> type_names{"NORMAL",      "FIFO",     "DELAY",
                                                     "TRANSACTION", "PRIORITY", "LITE"};

/// Null if it takes any.
const std::string* only_type(const TopicConfig& config) {
  if (config.attributes.empty()) return nullptr;
  const auto found = config.attributes.find(message_type_attribute);
  if (found == config.attributes.end()) return nullptr;
  return found->second == "MIXED" || found->second == "UNSPECIFIED" ? nullptr : &found->second;
}

}  // namespace

Status check_declared_type(std::string_view topic, const TopicConfig& config) {
  const std::string* only = only_type(config);
  if (only == nullptr || std::ranges::count(type_names, *only) != 0) return {};
  return fail(Cause::invalid_argument,
              "topic \"{}\" cannot have message.type \"{:.64}\". Use NORMAL, FIFO, DELAY, "
              "TRANSACTION, PRIORITY, LITE or MIXED.",
              topic, *only);
}

Status check_type(std::string_view topic, const TopicConfig& config, MessageType type) {
  const std::string* only = only_type(config);
  const std::string_view name = type_names.at(static_cast<std::size_t>(type));
  if (only == nullptr || *only == name || !config.attributes.contains(strict_type_attribute))
    return {};
  std::string_view advice =
      "Send it as that type, or run `keel topic update` with --message-type mixed.";
  if (*only == "FIFO")
    advice = "Give it a message group (--message-group, or the property __SHARDINGKEY).";
  if (*only == "LITE") {
    advice = type == MessageType::normal
                 ? "Name its lite topic (the property __LITE_TOPIC)."
                 : "A lite message has no message group, delay, transaction or priority.";
  }
  if (type == MessageType::lite) advice = "Send it to a topic created with --message-type lite.";
  return fail(Cause::invalid_message, "topic \"{}\" takes only {} messages, and this one is {}. {}",
              topic, *only, name, advice);
}

}  // namespace keel::broker
