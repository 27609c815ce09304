#include "client/records.hpp"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <ctime>
#include <keel/names.hpp>
#include <random>

#include "client/session.hpp"
#include "common/broker_properties.hpp"
#include "common/java_crc.hpp"
#include "compression/decompress.hpp"

namespace keel::client {
namespace {

/// The names that mean something to brokers, apart from those that start with "TIMER_".
constexpr auto system_names = std::to_array<std::string_view>({"1ST_POP_TIME",
                                                               "CHECK_IMMUNITY_TIME_IN_SECONDS",
                                                               "CLUSTER",
                                                               "CONSUME_START_TIME",
                                                               "DELAY",
                                                               "KEYS",
                                                               "MAX_OFFSET",
                                                               "MAX_RECONSUME_TIMES",
                                                               "MIN_OFFSET",
                                                               "MSG_REGION",
                                                               "ORIGIN_MESSAGE_ID",
                                                               "PGROUP",
                                                               "POP_CK",
                                                               "REAL_QID",
                                                               "REAL_TOPIC",
                                                               "RECONSUME_TIME",
                                                               "RETRY_TOPIC",
                                                               "TAGS",
                                                               "TRACE_ON",
                                                               "TRANSACTION_CHECK_TIMES",
                                                               "TRAN_MSG",
                                                               "TRAN_PREPARED_QUEUE_OFFSET",
                                                               "UNIQ_KEY",
                                                               "WAIT",
                                                               "__BORNHOST",
                                                               "__SHARDINGKEY",
                                                               "__transactionId__"});
static_assert(std::ranges::is_sorted(system_names));

bool is_system_name(std::string_view name) {
  return name.starts_with("TIMER_") || std::ranges::binary_search(system_names, name);
}

/// By the local calendar, as Java's is.
std::uint32_t ms_into_month(Time now) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(now);
  std::tm local{};
  localtime_r(&seconds, &local);
  const std::int64_t whole_seconds =
      ((local.tm_mday - 1) * 24 + local.tm_hour) * 3'600 + local.tm_min * 60 + local.tm_sec;
  return static_cast<std::uint32_t>(whole_seconds * 1'000 + now.time_since_epoch().count() % 1'000);
}

std::size_t size_of(const Properties& properties) {
  constexpr std::size_t bytes_per_property = 128;
  std::size_t size = 0;
  for (const auto& [name, value] : properties)
    size += bytes_per_property + name.size() + value.size();
  return size;
}

Error invalid_message(std::string text) { return {Cause::invalid_message, std::move(text)}; }

Status check_own_texts(const Message& message) {
  for (const std::string& key : message.keys) {
    if (!key.empty() && key.find(' ') == std::string::npos) continue;
    return invalid_message(fmt::format(
        "key \"{:.200}\" is empty or has a space, which separates keys. Write it another way.",
        key));
  }
  for (const auto& [name, value] : message.properties) {
    if (is_system_name(name)) {
      return invalid_message(
          fmt::format("property \"{}\" is RocketMQ's own. Choose another name.", name));
    }
    if (name.empty() || value.empty()) {
      return invalid_message(fmt::format(
          "property \"{:.200}\" has no name or no value, so it would be lost. Give it both.",
          name));
    }
  }
  const std::array<bool, 3> delays{message.delay.has_value(), message.deliver_at.has_value(),
                                   message.delay_level.has_value()};
  if (std::ranges::count(delays, true) > 1) {
    return invalid_message(
        "a message has one delay. Set one of delay, deliver_at and delay_level.");
  }
  return {};
}

void decode_properties(std::string_view rest, Received& message) {
  while (const std::optional<Property> next = next_property(rest)) {
    const auto& [name, value] = *next;
    if (name == property::tag) {
      message.tag = value;
    } else if (name == property::keys) {
      message.keys = absl::StrSplit(std::string{value}, ' ', absl::SkipEmpty{});
    } else if (name == property::unique_key) {
      message.id = value;
    } else if (name == property::message_group) {
      message.message_group = value;
    } else {
      Properties& kind = is_system_name(name) ? message.system_properties : message.properties;
      kind.insert_or_assign(std::string{name}, value);
    }
  }
}

}  // namespace

std::string make_message_id() {
  // Some tools first try an id as an address. This one is loopback, with no possible port.
  static const std::string origin = [] {
    std::random_device random;
    return fmt::format("7F000001{:04X}{:08X}", random() % 0x8000 + 0x8000, random());
  }();
  static std::atomic<std::uint16_t> count = 0;
  return fmt::format("{}{:08X}{:04X}", origin, ms_into_month(wall_clock()), count++);
}

Result<std::string> encode_properties(const Message& message, std::string_view id) {
  Status valid = check_own_texts(message);
  std::string text;
  const auto add = [&](std::string_view name, std::string_view value) {
    for (const std::string_view part : {name, value}) {
      if (part.find_first_of("\x01\x02") == std::string_view::npos) continue;
      valid = invalid_message(fmt::format(
          "\"{:.200}\" has a byte 0x01 or 0x02, which separate properties. Encode it.", part));
    }
    if (!value.empty()) append_property(text, name, value);
  };
  add(property::unique_key, id);
  add(property::tag, message.tag);
  add(property::keys, absl::StrJoin(message.keys, " "));
  add(property::message_group, message.message_group);
  if (message.delay) add(property::delay_ms, std::to_string(message.delay->count()));
  if (message.delay_level) add(property::delay_level, std::to_string(*message.delay_level));
  if (message.deliver_at) {
    add(property::deliver_at, std::to_string(message.deliver_at->time_since_epoch().count()));
  }
  for (const auto& [name, value] : message.properties) add(name, value);

  if (!valid) return valid.error();
  if (text.size() <= max_properties_bytes) return text;
  return invalid_message(
      fmt::format("the tag, keys and properties take {} bytes. Keep them to {}, or use the body.",
                  text.size(), max_properties_bytes));
}

Result<Received> decode_record(const keel::Message& record, std::string_view broker) {
  if (java_crc32(record.body) != record.body_crc) {
    return Error{Cause::damaged,
                 fmt::format("the message at offset {} of queue {} of topic \"{}\" is damaged: its "
                             "body does not match its checksum",
                             record.offset, record.queue_id, record.topic)};
  }
  Received message;
  message.topic = record.topic;
  message.flag = record.flag;
  message.queue = {message.topic, std::string{broker}, record.queue_id};
  message.offset = record.offset;
  message.position = record.position;
  message.born_at = Time{Duration{record.born_time}};
  message.stored_at = Time{Duration{record.store_time}};
  message.retries = record.reconsume_times;
  decode_properties(record.properties, message);
  if (const std::string_view original = find_property(record.properties, property::retry_topic);
      record.topic.starts_with(retry_prefix) && !original.empty()) {
    message.topic = original;
  }

  const bool is_compressed = (record.system_flags & system_flag::compressed) != 0;
  std::optional<std::string> plain;
  if (is_compressed) plain = compression::decompress(record);
  message.is_still_compressed = is_compressed && !plain;
  message.body = plain ? std::move(*plain) : std::string{record.body};
  // Shrinking copies the body, which is worth its memory only if much is gained.
  if (message.body.size() < message.body.capacity() / 2) message.body.shrink_to_fit();
  return message;
}

Status decode_each(std::string_view records, std::string_view broker,
                   FunctionRef<bool(Received&)> take) {
  while (!records.empty()) {
    const std::optional<keel::Message> record = next_record(records);
    if (!record) return remoting::unreadable_reply("it holds a malformed message");
    Result<Received> message = decode_record(*record, broker);
    if (!message) return message.error();
    if (!take(*message)) break;
  }
  return {};
}

Result<std::vector<Received>> decode_records(std::string_view records, std::string_view broker) {
  std::vector<Received> messages;
  const Status decoded = decode_each(records, broker, [&](Received& message) {
    messages.push_back(std::move(message));
    return true;
  });
  if (!decoded) return decoded.error();
  return messages;
}

std::string order_key(const Message& message) {
  if (!message.message_group.empty()) return message.message_group;
  const auto lite = message.properties.find(std::string{property::lite_topic});
  return lite == message.properties.end() ? "" : lite->second;
}

std::size_t size_of(const Message& message) {
  std::size_t size = sizeof message + message.body.size() + message.tag.size() +
                     message.message_group.size() + message.id.size();
  for (const std::string& key : message.keys) size += sizeof key + key.size();
  return size + size_of(message.properties);
}

std::size_t size_of(const Received& message) {
  return size_of(static_cast<const Message&>(message)) + sizeof(Received) - sizeof(Message) +
         size_of(message.system_properties);
}

}  // namespace keel::client
