// Heartbeats, member lists and assignments.

#include <keel/services/assigning.hpp>
#include <keel/services/routing.hpp>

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
                    .broadcasting = is_broadcasting(consumer["messageModel"]),
                    .start = std::string{consumer["consumeFromWhere"].text()}};
  const std::string_view type = consumer["consumeType"].text();
  if (type == "CONSUME_ACTIVELY" || type == "0") role.style = ConsumerStyle::pull;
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

/// An AssignmentRequest that owns its texts.
struct AssignmentQuery {
  Header request;
  std::string group;
  std::string topic;
  std::string client_id;
  std::string allocator;
  bool broadcasting = false;
};

void answer_assignment(Peer& peer, Assigning& assigning, const AssignmentQuery& query) {
  const Result<Assignment> assignment = assigning.assign(
      {query.group, query.topic, query.client_id, query.allocator, query.broadcasting});
  if (!assignment) return peer.refuse(query.request, assignment.error());

  FrameWriter frame = peer.reply(query.request);
  JsonWriter json{frame.body()};
  json.begin_object();
  if (const Assignment& queues = *assignment) {
    json.key("messageQueueAssignments").begin_array();
    for (const AssignedQueue& queue : *queues) {
      write_queue(json.begin_object().key("messageQueue"), queue.broker,
                  {query.topic, queue.queue_id});
      json.member("mode", queue.pop ? "POP" : "PULL").end_object();
    }
    json.end_array();
  }
  json.end_object();
  frame.finish();
}

Status query_assignment(Call& call, JsonValue body) {
  constexpr std::size_t max_query_bytes = 4'096;
  if (call.request.body.size() > max_query_bytes) {
    return Error{Cause::invalid_argument,
                 fmt::format("a query for queues may have {} bytes, but this one has {}. Shorten "
                             "the client's id.",
                             max_query_bytes, call.request.body.size())};
  }
  const AssignmentQuery query{.request = call.request,
                              .group = std::string{body["consumerGroup"].text()},
                              .topic = std::string{body["topic"].text()},
                              .client_id = std::string{body["clientId"].text()},
                              .allocator = std::string{body["strategyName"].text()},
                              .broadcasting = is_broadcasting(body["messageModel"])};
  Assigning& assigning = call.broker().assigning;
  if (call.site.routing.whole_route(query.topic)) {
    answer_assignment(call.peer, assigning, query);
    return {};
  }
  // Told to keep what it has, a new member would idle for the 20 s until it asks again.
  call.site.routing.find_route(
      query.topic, [query, &assigning, peer = call.peer.shared_from_this()](const auto& /*route*/) {
        peer->post([query, &assigning](Peer& self) {
          self.when_clear(
              fmt::format("assignment {}", query.request.opaque),
              [query, &assigning](Peer& clear) { answer_assignment(clear, assigning, query); });
        });
      });
  return {};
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
