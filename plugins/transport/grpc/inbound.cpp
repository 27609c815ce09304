#include "inbound.hpp"

#include "compression/decompress.hpp"
#include "fields.hpp"

namespace keel::rpc {
namespace {

constexpr std::size_t max_user_properties = 128;
constexpr std::size_t max_user_property_bytes = 16'384;
constexpr std::size_t max_message_group_bytes = 63;
constexpr std::size_t max_message_id_bytes = 128;
constexpr TimeMs max_recovery_ms = 3'600'000;

/// U+0000 to U+001F, and U+007F to U+009F. Among them are the separators of stored properties.
bool has_control(std::string_view text) {
  unsigned char before = 0;
  for (const unsigned char byte : text) {
    if (byte < 0x20 || byte == 0x7F || (before == 0xC2 && byte <= 0x9F)) return true;
    before = byte;
  }
  return false;
}

bool is_bad_label(std::string_view text) {
  return has_control(text) ||
         (!text.empty() && text.find_first_not_of(' ') == std::string_view::npos);
}

RpcStatus check_labels(const v2::SystemProperties& system) {
  constexpr std::string_view rule = "may not be blank or hold control characters";
  const std::string& id = system.message_id();
  if (id.empty() || id.size() > max_message_id_bytes || is_bad_label(id)) {
    return {v2::ILLEGAL_MESSAGE_ID, "a message id has 1 to {} bytes, and {}", max_message_id_bytes,
            rule};
  }
  if (is_bad_label(system.tag()) || system.tag().find('|') != std::string::npos) {
    return {v2::ILLEGAL_MESSAGE_TAG, "a tag {}, or a vertical bar", rule};
  }
  if (std::ranges::any_of(system.keys(), is_bad_label)) {
    return {v2::ILLEGAL_MESSAGE_KEY, "a key {}", rule};
  }
  if (system.message_group().size() > max_message_group_bytes ||
      is_bad_label(system.message_group())) {
    return {v2::ILLEGAL_MESSAGE_GROUP, "a message group has at most {} bytes, and {}",
            max_message_group_bytes, rule};
  }
  if (has_control(system.born_host()) || has_control(system.trace_context())) {
    return {v2::BAD_REQUEST, "the born host and the trace context may not hold control characters"};
  }
  return {};
}

RpcStatus check_properties(const v2::Message& message) {
  std::size_t bytes = message.system_properties().tag().size();
  for (const std::string& key : message.system_properties().keys()) bytes += key.size();
  for (const auto& [name, value] : message.user_properties()) {
    if (is_reserved_property(name) || has_control(name) || has_control(value)) {
      return {v2::ILLEGAL_MESSAGE_PROPERTY_KEY,
              "property \"{:.200}\" is reserved or holds a control character. Rename or escape it.",
              name};
    }
    bytes += name.size() + value.size();
  }
  if (message.user_properties().size() > max_user_properties || bytes > max_user_property_bytes) {
    return {v2::MESSAGE_PROPERTIES_TOO_LARGE,
            "the message has {} properties, and {} bytes with its tag and keys. Keep to {} and {}.",
            message.user_properties().size(),
            bytes,
            max_user_properties,
            max_user_property_bytes};
  }
  return {};
}

RpcStatus check_kind(const v2::SystemProperties& system, const TopicConfig& topic,
                     TimeMs latest_delivery) {
  if (!system.lite_topic().empty() && !is_lite_topic_name(system.lite_topic())) {
    return illegal_lite_topic(system.lite_topic());
  }
  if (to_ms(system.delivery_timestamp()) > latest_delivery) {
    return {v2::ILLEGAL_DELIVERY_TIME,
            "the delivery time is too far ahead. Choose a nearer one, or raise max_delay under "
            "[transport.grpc]."};
  }
  if (to_ms(system.orphaned_transaction_recovery_duration()) > max_recovery_ms) {
    return {v2::BAD_REQUEST, "the orphan recovery duration is over 1 h. Choose a shorter one."};
  }
  if (accepts(topic, type_of(system))) return {};
  return {v2::MESSAGE_PROPERTY_CONFLICT_WITH_TYPE,
          "the topic does not take {} messages. Set its message type to that, or to MIXED.",
          v2::MessageType_Name(type_of(system))};
}

std::string stored_properties(const v2::Message& sent) {
  const v2::SystemProperties& system = sent.system_properties();
  std::string text;
  const auto add = [&](std::string_view name, std::string_view value) {
    if (!name.empty() && !value.empty()) append_property(text, name, value);
  };
  std::string empty_names;
  for (const auto& [name, value] : sent.user_properties()) {
    add(name, value);
    if (value.empty() && !name.empty()) empty_names.append(name).append(1, list_separator);
  }
  add(empty_names_property, empty_names);
  std::string keys;
  for (const std::string& key : system.keys())
    keys.append(keys.empty() ? 0 : 1, list_separator).append(key);
  if (keys.find(' ') != std::string::npos) add(exact_keys_property, keys);
  std::ranges::replace(keys, list_separator, ' ');
  add(property::lite_topic, system.lite_topic());
  add(property::unique_key, system.message_id());
  add(property::tag, system.tag());
  add(property::keys, keys);
  add(property::message_group, system.message_group());
  add(born_host_property, system.born_host());
  add(trace_context_property, system.trace_context());
  if (system.has_priority()) add(property::priority, std::to_string(system.priority()));
  if (system.has_delivery_timestamp()) {
    add(property::deliver_at, std::to_string(to_ms(system.delivery_timestamp())));
  }
  if (system.message_type() == v2::TRANSACTION) {
    add(property::transactional, "true");
    add(property::producer_group, sent.topic().name());  // This API has no producer groups.
    if (const TimeMs wait = to_ms(system.orphaned_transaction_recovery_duration()); wait > 0) {
      add(property::first_check_seconds, std::to_string((wait + 999) / 1'000));
    }
  }
  return text;
}

}  // namespace

v2::MessageType type_of(const v2::SystemProperties& system) {
  if (system.message_type() == v2::TRANSACTION) return v2::TRANSACTION;
  if (system.has_delivery_timestamp()) return v2::DELAY;
  if (!system.message_group().empty()) return v2::FIFO;
  if (system.has_priority()) return v2::PRIORITY;
  return system.lite_topic().empty() ? v2::NORMAL : v2::LITE;
}

RpcStatus check_message(const v2::Message& message, const TopicConfig& topic,
                        std::size_t max_body_bytes, TimeMs latest_delivery) {
  if (message.body().empty())
    return {v2::MESSAGE_BODY_EMPTY, "the body is empty. Send a byte or more."};
  if (message.body().size() > max_body_bytes) {
    return {
        v2::MESSAGE_BODY_TOO_LARGE,
        "the body has {} bytes, and the limit is {}. Send less, or raise max_message_size under "
        "[broker], and a proxy's proxy_max_message_size.",
        message.body().size(), max_body_bytes};
  }
  if (RpcStatus labels = check_labels(message.system_properties()); !labels) return labels;
  if (RpcStatus properties = check_properties(message); !properties) return properties;
  return check_kind(message.system_properties(), topic, latest_delivery);
}

RpcStatus convert_inbound(const v2::Message& sent, InboundTexts& texts, Message& converted) {
  texts.properties = stored_properties(sent);
  converted = {.topic = sent.topic().name(),
               .born_time = to_ms(sent.system_properties().born_timestamp()),
               .body = sent.body(),
               .properties = texts.properties};
  if (sent.system_properties().body_encoding() != v2::GZIP) return {};

  std::optional<std::string> zlib = compression::to_zlib(sent.body());
  if (!zlib) {
    return {v2::MESSAGE_CORRUPTED,
            "the body is marked GZIP, but is neither gzip nor zlib of at most 64 MiB"};
  }
  converted.body = texts.body = std::move(*zlib);
  converted.system_flags = system_flag::compressed;
  return {};
}

}  // namespace keel::rpc
