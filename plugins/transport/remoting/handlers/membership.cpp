// Heartbeats and member lists.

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
  const Result<SessionId> session = session_of(call);
  if (!session) return session.error();
  Status joined = call.broker().membership.heartbeat(call.caller(), *session, beat);
  if (joined && beat.client_id != call.caller().client_id) {
    call.peer.caller =
        std::make_shared<Caller>(Caller{call.caller().user, call.peer.address(), beat.client_id});
  }
  return call.acknowledge(std::move(joined));
}

Status unregister_client(Call& call) {
  return call.acknowledge(call.broker().membership.leave(call.caller(), call.peer.session,
                                                         call.read.text_or("consumerGroup"),
                                                         call.read.text_or("producerGroup")));
}

Status consumer_list(Call& call) {
  const std::string_view group = call.read.text("consumerGroup");
  if (!call.read.ok()) return call.read.error();
  const auto ids = call.broker().membership.members(call.caller(), group);
  if (!ids) return ids.error();
  // On an error a client keeps its queues; an empty list would make it drop them.
  if (ids->empty())
    return Error{Cause::internal, fmt::format("group \"{}\" has no members", group)};

  return reply_with_object(call, [&](JsonWriter& json) {
    json.key("consumerIdList").begin_array();
    for (const std::string& id : *ids) json.value(id);
    json.end_array();
  });
}

Status check_client_config(Call& call, JsonValue body) {
  const Result<FilterExpression> filter = read_filter(body["subscriptionData"]);
  if (!filter) return filter.error();
  call.broker().membership.check_filter(call.caller(), *filter,
                                        call.acknowledge_later(Ordering::none));
  return {};
}

}  // namespace

void add_membership_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::heartbeat, with_body<heartbeat>);
  dispatcher.on(RequestCode::unregister_client, unregister_client);
  dispatcher.on(RequestCode::consumer_list, consumer_list);
  dispatcher.on(RequestCode::check_client_config, with_body<check_client_config>);
}

}  // namespace keel::remoting
