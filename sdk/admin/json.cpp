#include "admin/json.hpp"

#include <absl/strings/escaping.h>
#include <absl/time/time.h>

namespace keel::admin {
namespace {

bool is_utf8(const std::string& text) {
  try {
    return !Json(text).dump().empty();
  } catch (const Json::type_error&) {
    return false;
  }
}

}  // namespace

Json from_dialect(remoting::JsonValue value) {
  using remoting::JsonKind;
  if (value.is_null()) return nullptr;
  if (value.kind() == JsonKind::string) return value.text();
  if (value.kind() == JsonKind::boolean || value.kind() == JsonKind::number) {
    return Json::parse(value.text(), nullptr, /*allow_exceptions=*/false);
  }
  Json whole = value.kind() == JsonKind::array ? Json::array() : Json::object();
  for (const remoting::JsonValue item : value.items()) whole.push_back(from_dialect(item));
  for (const auto& [key, member] : value.members()) {
    whole[std::string{key.text()}] = from_dialect(member);
  }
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

std::string to_text(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace keel::admin
