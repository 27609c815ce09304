#include "admin/messages.hpp"

#include <fmt/core.h>

#include "client/records.hpp"

namespace keel::admin {

Json receipt_json(const client::Receipt& receipt, bool is_delayed) {
  return {{"id", receipt.id},
          {"topic", receipt.queue.topic},
          {"broker", receipt.queue.broker},
          {"queue", receipt.queue.id},
          {"offset", is_delayed ? Json{} : Json(receipt.offset)}};
}

Result<Json> send_messages(Cluster& cluster, const std::string& topic, const Json& messages,
                           std::optional<client::Duration> delay) {
  std::vector<client::Message> read;
  for (const Json& one : messages) {
    Result<client::Message> message = message_from_json(to_text(one));
    const auto properties =
        message ? client::encode_properties(*message, message->id) : message.error();
    if (!properties) {
      return Error{properties.error().cause,
                   fmt::format("nothing was sent, because of message {}: {}", read.size() + 1,
                               properties.error().message)};
    }
    message->topic = topic;
    message->delay = delay;
    read.push_back(std::move(*message));
  }
  auto producer = client::Producer::create({.connection = cluster.connection()});
  if (!producer) return producer.error();
  Json receipts = Json::array();
  for (const client::Message& message : read) {
    const Result<client::Receipt> receipt = producer->send(message);
    if (!receipt) {
      return Error{
          receipt.error().cause,
          fmt::format("stopped at message {}: {}", receipts.size() + 1, receipt.error().message)};
    }
    receipts.push_back(receipt_json(*receipt, delay.has_value()));
  }
  return receipts;
}

}  // namespace keel::admin
