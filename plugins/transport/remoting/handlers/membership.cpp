// Heartbeats, member lists and assignments.

#include <keel/services/assigning.hpp>

#include "client_link.hpp"
#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

/// The tag list and tag hashes beside the expression are ignored: clients disagree on them.
Result<FilterExpression> read_filter(JsonValue subscription) {
  return to_filter(subscription["expressionType"].text(), subscription["subString"].text());
}

Result<ConsumerRole> read_consumer(JsonValue consumer) {
  ConsumerRole role{.group = std::string{consumer["groupName"].text()},
                    .broadcasting = is_broadcasting(consumer["messageModel"])};
  for (const JsonValue subscription : consumer["subscriptionDataSet"].items()) {
    Result<FilterExpression> filter = read_filter(subscription);
    if (!filter) return filter.error();
    role.subscriptions.push_back({std::string{subscription["topic"].text()}, std::move(*filter),
                                  subscription["subVersion"].as<std::int64_t>().value_or(0)});
  }
  return role;
}

// The reply does not offer heartbeat V2, so clients keep sending their subscriptions.
Status heartbeat(Call& call, JsonValue body) {
  Heartbeat beat{.client_id = std::string{body["clientID"].text()}};
  for (const JsonValue producer : body["producerDataSet"].items()) {
    beat.producer_groups.emplace_back(producer["groupName"].text());
  }
  for (const JsonValue consumer : body["consumerDataSet"].items()) {
    Result<ConsumerRole> role = read_consumer(consumer);
    if (!role) return role.error();
    beat.consumers.push_back(std::move(*role));
  }
  return call.acknowledge(call.broker().membership.heartbeat(session_of(call), beat));
}

Status unregister_client(Call& call) {
  Membership& membership = call.broker().membership;
  membership.leave_consumer_group(call.peer.session, call.read.text_or("consumerGroup"));
  membership.leave_producer_group(call.peer.session, call.read.text_or("producerGroup"));
  return call.acknowledge();
}

Status consumer_list(Call& call) {
  const std::string_view group = call.read.text("consumerGroup");
  if (!call.read.ok()) return call.read.error();
  const std::vector<std::string> ids = call.broker().membership.members(group);
  // On an error a client keeps its queues; an empty list would make it drop them.
  if (ids.empty()) return Error{Cause::internal, fmt::format("group \"{}\" has no members", group)};

  return reply_with_object(call, [&](JsonWriter& json) {
    json.key("consumerIdList").begin_array();
    for (const std::string& id : ids) json.value(id);
    json.end_array();
  });
}

Status check_client_config(Call& call, JsonValue body) {
  const Result<FilterExpression> filter = read_filter(body["subscriptionData"]);
  if (!filter) return filter.error();
  return call.acknowledge(call.broker().membership.check_filter(*filter));
}

Status query_assignment(Call& call, JsonValue body) {
  const std::string_view topic = body["topic"].text();
  const Result<Assignment> assignment =
      call.broker().assigning.assign({.group = body["consumerGroup"].text(),
                                      .topic = topic,
                                      .client_id = body["clientId"].text(),
                                      .allocator = body["strategyName"].text(),
                                      .broadcasting = is_broadcasting(body["messageModel"])});
  if (!assignment) return assignment.error();

  return reply_with_object(call, [&, &queues = *assignment](JsonWriter& json) {
    if (!queues) return;
    json.key("messageQueueAssignments").begin_array();
    for (const AssignedQueue& queue : *queues) {
      write_queue(json.begin_object().key("messageQueue"), queue.broker, {topic, queue.queue_id});
      json.member("mode", queue.pop ? "POP" : "PULL").end_object();
    }
    json.end_array();
  });
}

Status set_request_mode(Call& call, JsonValue body) {
  const std::string_view mode = body["mode"].text();
  if (mode != "POP" && mode != "PULL") {
    return Error{Cause::invalid_argument,
                 fmt::format("mode \"{}\" is unknown. Use PULL or POP.", mode)};
  }
  return call.acknowledge(call.broker().assigning.set_mode(
      body["consumerGroup"].text(), body["topic"].text(),
      {mode == "POP", body["popShareQueueNum"].as<std::int32_t>().value_or(0)}));
}

}  // namespace

void add_membership_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::heartbeat, with_body<heartbeat>);
  dispatcher.on(RequestCode::unregister_client, unregister_client);
  dispatcher.on(RequestCode::consumer_list, consumer_list);
  dispatcher.on(RequestCode::check_client_config, with_body<check_client_config>);
  dispatcher.on(RequestCode::query_assignment, with_body<query_assignment>);
  dispatcher.on(RequestCode::set_request_mode, with_body<set_request_mode>);
}

}  // namespace keel::remoting
