// What several kinds of request have in common.
#pragma once

#include <fmt/core.h>

#include <keel/function_ref.hpp>
#include <keel/services/membership.hpp>
#include <keel/services/offsets.hpp>
#include <string_view>

#include "dispatcher.hpp"
#include "remoting/requests/admin.hpp"
#include "remoting/requests/membership.hpp"
#include "remoting/requests/name_server.hpp"
#include "remoting/requests/producing.hpp"

namespace keel::remoting {

/// For the requests that one node makes of another on behalf of its clients.
inline Status check_is_node(const Call& call) {
  const Guard& guard = call.context.guard;
  if (!guard.has_users() || call.caller().user == guard.node().user) return {};
  return Error{Cause::forbidden, "only a node that knows the cluster's secret may ask this."};
}

inline QueueName name_of(const requests::QueueFields& queue) { return {queue.topic, queue.id}; }

/// Old clients send a limit that they do not mean.
inline std::optional<std::int32_t> max_retries_of(const Call& call,
                                                  std::optional<std::int32_t> limit) {
  constexpr std::int32_t first_version_that_means_it = 121;
  return call.request.version >= first_version_that_means_it && limit >= 0 ? limit : std::nullopt;
}

inline Result<FilterExpression> to_filter(std::string_view type, std::string_view expression) {
  if (type.empty() || type == "TAG")
    return FilterExpression{FilterKind::tag, std::string{expression}};
  if (type == "SQL92") return FilterExpression{FilterKind::sql92, std::string{expression}};
  return Error{Cause::invalid_filter,
               fmt::format("expression type \"{}\" is unknown. Use TAG or SQL92.", type)};
}

/// Apache's C++ client sends the enumerator's number.
inline bool is_broadcasting(std::string_view model) {
  return model == "BROADCASTING" || model == "0";
}

inline void write_queue(JsonWriter& json, std::string_view broker, QueueName queue) {
  to_json(json, requests::MessageQueue{broker, queue.id, queue.topic});
}

/// Apache's C++ client reads a list, and the others a map whose keys are objects.
inline void write_offset_table(JsonWriter& json, std::string_view broker, std::string_view topic,
                               const OffsetsByQueue& offsets, Language reader) {
  if (reader != Language::cpp) {
    json.key("offsetTable").begin_object();
    for (const auto& [id, offset] : offsets) {
      write_queue(json, broker, {topic, id});
      json.value(offset);
    }
    json.end_object();
    return;
  }
  json.key("offsetTable").begin_array();
  for (const auto& [id, offset] : offsets) {
    json.begin_object().member("topic", topic).member("brokerName", broker);
    json.member("queueId", id).member("offset", offset).end_object();
  }
  json.end_array();
}

inline Status check_reply_size(std::string_view body) {
  if (body.size() <= max_frame_size - max_header_size) return {};
  return Error{
      Cause::limit_reached,
      fmt::format("the answer has {} bytes, more than a frame holds. Ask for a part of it.",
                  body.size())};
}

inline Status reply_with_body(const Responder& to, std::string_view body) {
  Status fits = check_reply_size(body);
  if (fits) to.reply().finish(body);
  return fits;
}

/// Answers with an object whose members `write` adds.
inline Status reply_with_object(const Responder& to, FunctionRef<void(JsonWriter&)> write) {
  std::string body;
  JsonWriter json{body};
  write(json.begin_object());
  json.end_object();
  return reply_with_body(to, body);
}

Status reply_with_json(const Responder& to, const auto& described) {
  std::string body;
  JsonWriter json{body};
  to_json(json, described);
  return reply_with_body(to, body);
}

/// Makes a handler of a function that takes the request's body, parsed.
template <Status (*handle)(Call&, JsonValue)>
Status with_body(Call& call) {
  const Result<JsonDocument> body = JsonDocument::parse(call.request.body);
  if (!body) return body.error();
  return handle(call, body->root());
}

}  // namespace keel::remoting
