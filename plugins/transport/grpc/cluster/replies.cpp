#include "cluster/replies.hpp"

#include <fmt/core.h>

#include "remoting/json_reader.hpp"

namespace keel::rpc {
namespace {

using remoting::Command;
using remoting::FieldReader;
using remoting::JsonDocument;
using remoting::JsonValue;
using remoting::ResponseCode;

Cause cause_of(ResponseCode code) {
  switch (code) {
    case ResponseCode::invalid_parameter:
      return Cause::invalid_argument;
    case ResponseCode::illegal_message:
      return Cause::invalid_message;
    case ResponseCode::subscription_unparsable:
      return Cause::invalid_filter;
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
    case ResponseCode::busy:
    case ResponseCode::too_many_polls:
    case ResponseCode::flow_control:
      return Cause::limit_reached;
    case ResponseCode::unavailable:
    case ResponseCode::no_replica:
    case ResponseCode::go_away:
      return Cause::unavailable;
    default:
      return Cause::internal;
  }
}

Error unreadable(std::string_view why) {
  return {Cause::internal, fmt::format("cannot read the broker's reply: {}", why)};
}

Result<JsonDocument> read_body(const Command& reply) {
  if (const Status status = read_status(reply); !status) return status.error();
  Result<JsonDocument> body = JsonDocument::parse(reply.body);
  if (!body) return unreadable(body.error().message);
  return body;
}

std::string_view take_until(char separator, std::string_view& rest) {
  const std::string_view first = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(first.size() + 1, rest.size()));
  return first;
}

/// `list` reads "key number;key number".
std::optional<std::int64_t> find_listed(std::string_view list, std::string_view key) {
  while (!list.empty()) {
    const std::string_view entry = take_until(';', list);
    if (entry.starts_with(key))
      return remoting::parse_scalar<std::int64_t>(entry.substr(key.size()));
  }
  return std::nullopt;
}

/// Apache's brokers write the handle of a retried message themselves:
/// "firstOffset popTime invisibleTime reviveQueue retryMark broker queue offset".
void adopt_handle(std::string_view handle, Lease& lease) {
  const auto next = [&handle]<typename T>(T& number) {
    number = remoting::parse_scalar<T>(take_until(' ', handle)).value_or(number);
  };
  next(lease.first_offset);
  next(lease.id.taken_at);
  next(lease.invisible_ms);
  next(lease.revive_queue);
  next(lease.retry_mark);
}

void read_lease_times(FieldReader& read, Lease& lease) {
  lease.id.taken_at = read.required<TimeMs>("popTime");
  lease.invisible_ms = read.required<TimeMs>("invisibleTime");
  lease.revive_queue = read.required<std::int32_t>("reviveQid");
}

}  // namespace

Status read_status(const Command& reply) {
  if (reply.response_code() == ResponseCode::success) return {};
  return Error{cause_of(reply.response_code()),
               reply.remark.empty() ? fmt::format("the broker answered with code {}", reply.code)
                                    : fmt::format("{:.2048}", reply.remark)};
}

// The numbers come from the route.
Result<TopicConfig> read_topic(const Command& reply) {
  const Result<JsonDocument> body = read_body(reply);
  if (!body) return body.error();
  TopicConfig topic;
  if (const JsonValue type = (*body)["attributes"][message_type_attribute]; !type.is_null()) {
    topic.attributes.emplace(message_type_attribute, type.text());
  }
  return topic;
}

Result<GroupRules> read_group(const Command& reply) {
  const Result<JsonDocument> body = read_body(reply);
  if (!body) return body.error();
  GroupRules rules;
  rules.is_fifo = (*body)["consumeMessageOrderly"].as<bool>().value_or(rules.is_fifo);
  rules.max_retries = (*body)["retryMaxTimes"].as<std::int32_t>().value_or(rules.max_retries);
  std::vector<TimeMs> delays;
  for (const JsonValue delay :
       (*body)["groupRetryPolicy"]["customizedRetryPolicy"]["next"].items()) {
    delays.push_back(delay.as<TimeMs>().value_or(0));
  }
  if (!delays.empty()) rules.delays_ms = std::move(delays);
  return rules;
}

Result<Receipt> read_receipt(const Command& reply) {
  const bool is_confirmed = reply.response_code() != ResponseCode::replica_timeout;
  if (const Status status = read_status(reply); !status && is_confirmed) return status.error();
  FieldReader read{reply.fields};
  Receipt receipt{.queue_id = read.required<std::int32_t>("queueId"),
                  .offset = read.required<QueueOffset>("queueOffset"),
                  .recall_handle = std::string{read.text_or("recallHandle")},
                  .is_confirmed = is_confirmed};
  const std::string_view id = read.text("msgId");
  if (!read.ok()) return unreadable(read.error().message);

  constexpr std::size_t position_digits = 16;
  const char* const end = id.data() + id.size();
  if (id.size() < position_digits ||
      std::from_chars(end - position_digits, end, receipt.position, 16).ptr != end) {
    return unreadable("the message id does not end in a position");
  }
  return receipt;
}

Result<std::string> read_recalled(const Command& reply) {
  if (const Status status = read_status(reply); !status) return status.error();
  return std::string{reply.fields.find("msgId").value_or("")};
}

Result<std::vector<Taken>> read_popped(const Command& reply) {
  std::vector<Taken> taken;
  if (reply.response_code() == ResponseCode::poll_timeout ||
      reply.response_code() == ResponseCode::pull_nothing_new) {
    return taken;
  }
  if (const Status status = read_status(reply); !status) return status.error();
  FieldReader read{reply.fields};
  Lease lease;
  read_lease_times(read, lease);
  if (!read.ok()) return unreadable(read.error().message);

  for (std::string_view rest = reply.body; !rest.empty();) {
    std::optional<Message> message = next_record(rest);
    if (!message) return unreadable("it holds a malformed message");
    const auto [queue, offset] = std::pair{message->queue_id, message->offset};
    lease.id = {queue, offset, lease.id.taken_at};
    lease.position = message->position;
    lease.first_offset =
        find_listed(read.text_or("startOffsetInfo"), fmt::format("0 {} ", queue)).value_or(offset);
    // Apache's brokers count the deliveries of an ordered message beside it.
    message->reconsume_times = static_cast<std::int32_t>(
        find_listed(read.text_or("orderCountInfo"), fmt::format("0 qo{}%{} ", queue, offset))
            .value_or(message->reconsume_times));
    taken.push_back({KeptMessage{*message}, lease});
    adopt_handle(find_property(message->properties, "POP_CK"), taken.back().lease);
  }
  return taken;
}

Status read_acked(const Command& reply) {
  if (reply.fields.find("replaced")) return Error{Cause::too_late, "the message has a newer lease"};
  return read_status(reply);
}

Result<Lease> read_hidden(const Command& reply, Lease lease) {
  if (const Status status = read_status(reply); !status) return status.error();
  FieldReader read{reply.fields};
  read_lease_times(read, lease);
  lease.first_offset = lease.id.offset;
  if (!read.ok()) return unreadable(read.error().message);
  return lease;
}

std::optional<KeptMessage> read_check(const Command& request) {
  if (request.request_code() != remoting::RequestCode::check_transaction) return std::nullopt;
  std::string_view body = request.body;
  std::optional<Message> half = next_record(body);
  if (!half) return std::nullopt;
  FieldReader read{request.fields};
  half->offset = read.required<QueueOffset>("tranStateTableOffset");
  half->position = read.required<Position>("commitLogOffset");
  return read.ok() ? std::optional{KeptMessage{*half}} : std::nullopt;
}

}  // namespace keel::rpc
