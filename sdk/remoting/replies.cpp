#include "remoting/replies.hpp"

#include <fmt/core.h>

#include <map>
#include <utility>

namespace keel::remoting {
namespace {

Cause cause_of(ResponseCode code) {
  switch (code) {
    case ResponseCode::invalid_parameter:
      return Cause::invalid_argument;
    case ResponseCode::illegal_message:
      return Cause::invalid_message;
    case ResponseCode::subscription_unparsable:
      return Cause::invalid_filter;
    case ResponseCode::not_found:
    case ResponseCode::consumer_offline:
      return Cause::not_found;
    case ResponseCode::no_such_topic:
      return Cause::no_such_topic;
    case ResponseCode::no_such_group:
      return Cause::no_such_group;
    case ResponseCode::no_permission:
      return Cause::forbidden;
    case ResponseCode::illegal_operation:
    case ResponseCode::no_such_message:
      return Cause::too_late;
    case ResponseCode::unknown_request:
      return Cause::unsupported;
    case ResponseCode::over_lite_quota:
      return Cause::over_lite_quota;
    case ResponseCode::keel_not_a_lite_group:
      return Cause::not_a_lite_group;
    case ResponseCode::keel_other_parent_topic:
      return Cause::other_parent_topic;
    case ResponseCode::busy:
    case ResponseCode::too_many_polls:
    case ResponseCode::flow_control:
      return Cause::limit_reached;
    case ResponseCode::unavailable:
    case ResponseCode::flush_timeout:
    case ResponseCode::no_replica:
    case ResponseCode::replica_timeout:
    case ResponseCode::go_away:
      return Cause::unavailable;
    default:
      return Cause::internal;
  }
}

}  // namespace

Status read_status(const Command& reply) {
  if (reply.response_code() == ResponseCode::success) return {};
  const Cause cause = cause_of(reply.response_code());
  if (!reply.remark.empty()) {
    // A send gets this code with its receipt and no remark. Any other change gets it as an error.
    const bool is_unconfirmed = reply.response_code() == ResponseCode::replica_timeout;
    return Error{is_unconfirmed ? Cause::unconfirmed : cause,
                 fmt::format("{:.2048}", reply.remark)};
  }
  const bool is_stored = reply.response_code() >= ResponseCode::flush_timeout &&
                         reply.response_code() <= ResponseCode::replica_timeout;
  return Error{
      cause,
      fmt::format("the broker answered with code {}{}", reply.code,
                  is_stored ? ": it has the message, but could not flush or replicate it" : "")};
}

Result<JsonDocument> read_body(const Command& reply) {
  if (const Status status = read_status(reply); !status) return status.error();
  Result<JsonDocument> body = JsonDocument::parse(reply.body);
  if (!body) return unreadable_reply(body.error().message);
  return body;
}

Error unreadable_reply(std::string_view why) {
  return {Cause::internal, fmt::format("cannot read the broker's reply: {}", why)};
}

bool is_pull_outcome(ResponseCode code) {
  return code == ResponseCode::success || code == ResponseCode::pull_nothing_new ||
         code == ResponseCode::pull_retry_now || code == ResponseCode::pull_offset_moved;
}

std::int32_t read_count(std::string_view text) {
  return parse_scalar<std::uint16_t>(text).value_or(0);
}

Result<Position> read_position(std::string_view id) {
  constexpr std::size_t digits = 16;
  Position position = 0;
  const char* const end = id.data() + id.size();
  if (id.size() < digits || std::from_chars(end - digits, end, position, 16).ptr != end) {
    return unreadable_reply("the message id does not end in a position");
  }
  return position;
}

BrokerSet read_brokers(JsonValue set) {
  BrokerSet brokers{{std::string{set["brokerName"].text()}, std::string{set["cluster"].text()}}};
  for (const auto& [key, address] : set["brokerAddrs"].members()) {
    if (const auto id = key.as<std::int64_t>()) brokers.addresses.emplace(*id, address.text());
  }
  return brokers;
}

std::vector<RoutePart> read_route(JsonValue route) {
  std::map<std::string_view, JsonValue> sets;
  for (const JsonValue set : route["brokerDatas"].items()) sets[set["brokerName"].text()] = set;

  std::vector<RoutePart> parts;
  for (const JsonValue queues : route["queueDatas"].items()) {
    const std::string_view name = queues["brokerName"].text();
    // Taken, so that a name which is repeated cannot multiply a long list of addresses.
    BrokerSet brokers = read_brokers(std::exchange(sets[name], {}));
    brokers.identity.name = name;
    parts.push_back({std::move(brokers), read_count(queues["readQueueNums"].text()),
                     read_count(queues["writeQueueNums"].text()),
                     read_count(queues["perm"].text())});
  }
  return parts;
}

}  // namespace keel::remoting
