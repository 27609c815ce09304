#include "cluster/replies.hpp"

#include "remoting/replies.hpp"

namespace keel::rpc {
namespace {

using remoting::Command;
using remoting::FieldReader;
using remoting::JsonDocument;
using remoting::JsonValue;
using remoting::ResponseCode;

}  // namespace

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
  if (!read.ok()) return remoting::unreadable_reply(read.error().message);

  const Result<Position> position = remoting::read_position(id);
  if (!position) return position.error();
  receipt.position = *position;
  return receipt;
}

Result<std::string> read_recalled(const Command& reply) {
  if (const Status status = read_status(reply); !status) return status.error();
  return std::string{reply.fields.find("msgId").value_or("")};
}

Result<std::vector<Taken>> read_taken(const Command& reply) {
  std::vector<Taken> taken;
  const Status read = remoting::read_popped(reply, [&](const Message& message, const Lease& lease) {
    taken.push_back({KeptMessage{message}, lease});
  });
  if (!read) return read.error();
  return taken;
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
