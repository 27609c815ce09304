#include "common/forwarding/replies.hpp"

#include "common/lite_rules.hpp"
#include "remoting/group_settings.hpp"
#include "remoting/leases.hpp"
#include "remoting/replies.hpp"
#include "remoting/requests/producing.hpp"

namespace keel::transport {
namespace {

using remoting::Command;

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
  if (const auto policy = remoting::read_retry_policy((*body)["groupRetryPolicy"]))
    rules.follow(*policy);
  const JsonValue attributes = (*body)["attributes"];
  rules.lite_parent = attributes[lite_attribute::parent].text();
  rules.lite_quota = lite_quota(attributes[lite_attribute::quota].text());
  return rules;
}

Result<Receipt> read_receipt(const Command& reply) {
  const bool is_confirmed = reply.response_code() != ResponseCode::replica_timeout;
  if (const Status status = read_status(reply); !status && is_confirmed) return status.error();
  const auto stored = remoting::read_reply_fields<remoting::requests::Send::Reply>(reply);
  if (!stored) return stored.error();
  const Result<Position> position = remoting::read_position(stored->ids);
  if (!position) return position.error();
  Receipt receipt{.queue_id = stored->queue_id,
                  .offset = stored->offset,
                  .recall_handle = std::string{stored->recall_handle},
                  .is_confirmed = is_confirmed};
  receipt.position = *position;
  return receipt;
}

Result<std::string> read_recalled(const Command& reply) {
  const auto recalled = remoting::read_reply<remoting::requests::Recall::Reply>(reply);
  if (!recalled) return recalled.error();
  return std::string{recalled->unique_key};
}

Result<std::vector<Delivery>> read_taken(const Command& reply) {
  std::vector<Delivery> taken;
  const Status read = remoting::read_popped(reply, [&](const Message& message, const Lease& lease) {
    taken.push_back({OwnedMessage{message}, lease});
  });
  if (!read) return read.error();
  return taken;
}

std::optional<OwnedMessage> read_check(const Command& request) {
  remoting::requests::CheckTransaction check;
  if (request.request_code() != remoting::RequestCode::check_transaction ||
      !read_fields(request, check))
    return std::nullopt;
  std::optional<Message> half = next_record(check.body);
  if (!half) return std::nullopt;
  half->offset = check.offset;
  half->position = check.position;
  return OwnedMessage{*half};
}

}  // namespace keel::transport
