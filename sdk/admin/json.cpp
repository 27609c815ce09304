#include "admin/json.hpp"

#include <absl/strings/escaping.h>
#include <absl/time/time.h>
#include <fmt/core.h>

#include "common/text.hpp"

namespace keel::admin {
namespace {

bool is_utf8(const std::string& text) {
  try {
    return !Json(text).dump().empty();
  } catch (const Json::type_error&) {
    return false;
  }
}

bool read_member(const std::string& name, const nlohmann::json& value,
                 client::Message& message) try {
  constexpr auto of_its_place = std::to_array<std::string_view>(
      {"topic", "broker", "queue", "offset", "stored_at", "retries"});
  if (name == "body") {
    value.get_to(message.body);
  } else if (name == "body_base64") {
    return absl::Base64Unescape(value.get<std::string>(), &message.body);
  } else if (name == "id") {
    value.get_to(message.id);
  } else if (name == "tag") {
    value.get_to(message.tag);
  } else if (name == "keys") {
    value.get_to(message.keys);
  } else if (name == "message_group") {
    value.get_to(message.message_group);
  } else if (name == "properties") {
    value.get_to(message.properties);
  } else {
    return std::ranges::count(of_its_place, name) > 0;
  }
  return true;
} catch (const nlohmann::json::type_error&) {
  return false;
}

}  // namespace

Json from_dialect(remoting::JsonValue value) {
  using remoting::JsonKind;
  if (value.is_null()) return nullptr;
  if (value.kind() == JsonKind::string) return value.text();
  if (value.kind() == JsonKind::boolean) return value.text() == "true";
  if (value.kind() == JsonKind::number) {
    // Starting a parser takes longer than all else that is done for a listed topic or group.
    const std::optional<std::int64_t> integer = parse_number<std::int64_t>(value.text());
    return integer ? Json(*integer)
                   : Json::parse(value.text(), nullptr, /*allow_exceptions=*/false);
  }
  Json whole = value.kind() == JsonKind::array ? Json::array() : Json::object();
  for (const remoting::JsonValue item : value.items()) whole.push_back(from_dialect(item));
  const std::vector<remoting::JsonMember> members = value.members();
  // An object that grows copies all of its members.
  if (!members.empty()) whole.get_ref<Json::object_t&>().reserve(members.size());
  for (const auto& [key, member] : members) whole[std::string{key.text()}] = from_dialect(member);
  return whole;
}

Json time_json(client::Time time) {
  const std::int64_t ms = time.time_since_epoch().count();
  if (ms <= 0) return nullptr;
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromUnixMillis(ms), absl::UTCTimeZone());
}

Json message_json(const client::Received& message) {
  Json json{{"id", message.id},
            {"topic", message.topic},
            {"broker", message.queue.broker},
            {"queue", message.queue.id},
            {"offset", message.offset},
            {"stored_at", time_json(message.stored_at)},
            {"retries", message.retries},
            {"tag", message.tag},
            {"keys", message.keys},
            {"message_group", message.message_group},
            {"properties", message.properties}};
  if (is_utf8(message.body)) {
    json["body"] = message.body;
  } else {
    json["body_base64"] = absl::Base64Escape(message.body);
  }
  return json;
}

Result<client::Message> message_from_json(std::string_view line) {
  const auto refuse = [](const std::string& why) {
    return Error{Cause::invalid_message, why + " Write it as `keel consume --json` does."};
  };
  // The limit on depth keeps a hostile line from overflowing the stack.
  bool is_flat = true;
  const auto is_shallow = [&](int depth, auto /*event*/, const auto& /*value*/) {
    return is_flat = is_flat && depth <= 2;
  };
  const auto json = nlohmann::json::parse(line, is_shallow, /*allow_exceptions=*/false);
  if (!is_flat || !json.is_object()) return refuse("it is not a message in JSON.");
  if (json.contains("body") == json.contains("body_base64"))
    return refuse("it needs either a body or a body_base64.");
  client::Message message;
  for (const auto& [name, value] : json.items()) {
    if (!read_member(name, value, message))
      return refuse(fmt::format("its member \"{:.200}\" is unknown, or of the wrong type.", name));
  }
  return message;
}

std::string to_text(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace keel::admin
