#include "client/push/membership.hpp"

#include <algorithm>
#include <keel/message_group.hpp>
#include <keel/names.hpp>

#include "client/queue_json.hpp"

namespace keel::client {
namespace {

using remoting::JsonWriter;

std::string_view start_name(Start start) {
  if (start.kind == Start::Kind::time) return "CONSUME_FROM_TIMESTAMP";
  return start.kind == Start::Kind::first ? "CONSUME_FROM_FIRST_OFFSET"
                                          : "CONSUME_FROM_LAST_OFFSET";
}

}  // namespace

GroupMembership::GroupMembership(Session& session, Routes& routes,
                                 const PushConsumerOptions& options, const FiltersByTopic& filters)
    : session_(session), routes_(routes), options_(options), filters_(filters) {}

Status GroupMembership::renew() {
  Status outcome;
  const auto fetch = [&](const std::string& topic) {
    const Result<RoutePtr> route = routes_.fetch(topic);
    if (route) {
      known_routes_[topic] = *route;
    } else if (route.error().cause == Cause::no_such_topic) {
      known_routes_.erase(topic);
    } else {
      outcome = route.error();
    }
  };
  for (const auto& [topic, filter] : options_.subscriptions) {
    if (outcome) fetch(topic);
  }
  const Status sent = send_heartbeats();
  // Afterwards, because the first heartbeat creates it.
  if (outcome && !options_.broadcasting) fetch(retry_topic(options_.group));
  return all_of({outcome, sent});
}

RoutePtr GroupMembership::route(const std::string& topic) const {
  const auto known = known_routes_.find(topic);
  return known == known_routes_.end() ? nullptr : known->second;
}

std::set<std::string> GroupMembership::addresses() const {
  std::set<std::string> all;
  for (const auto& [topic, route] : known_routes_) {
    for (const RoutePart& part : route->parts) {
      for (const auto& [id, address] : part.brokers.addresses) all.insert(address);
    }
  }
  return all;
}

// Apache's brokers filter for all members by the subscription with the newest version.
Status GroupMembership::send_heartbeats() {
  const auto write = [&](FrameWriter& frame) {
    JsonWriter json{frame.body()};
    json.begin_object().member("clientID", session_.client_id()).key("consumerDataSet");
    json.begin_array()
        .begin_object()
        .member("groupName", options_.group)
        .member("consumeType", "CONSUME_PASSIVELY")
        .member("messageModel", options_.broadcasting ? "BROADCASTING" : "CLUSTERING")
        .member("consumeFromWhere", start_name(options_.start));
    json.key("subscriptionDataSet").begin_array();
    for (const auto& [topic, parsed_filter] : filters_) parsed_filter.write(json, topic, started_);
    json.end_array().end_object().end_array().end_object();
  };
  std::vector<std::future<Status>> answers;
  for (const std::string& address : addresses()) {
    answers.push_back(session_.begin(address, RequestCode::heartbeat, write, read_status));
  }
  return await_all(answers);
}

Status GroupMembership::check_filters() {
  for (const auto& [topic, route] : known_routes_) {
    Status checked = filters_.at(topic).check_on_broker(session_, *route, options_.group);
    if (!checked && checked.error().cause != Cause::unavailable) return checked;
  }
  return {};
}

GroupMembership::Share GroupMembership::share_of(const Route& route) {
  if (options_.broadcasting) {
    return std::optional{std::set<Queue>{route.readable.begin(), route.readable.end()}};
  }
  // Every member asks the first broker that is up, so that all hear of the same members.
  Share share = std::optional<std::set<Queue>>{};
  for (const RoutePart& part : route.parts) {
    const Result<std::string> address = address_of(part.brokers, Replica::master_or_slave);
    if (!address) continue;
    share = ask_for_share(*address, route);
    // RocketMQ 4 shares out nothing, and nor does a Keel that has loaded no allocator.
    if (!share && share.error().cause != Cause::unavailable && options_.allocator.empty()) {
      share = work_out_share(*address, route);
    }
    if (share || share.error().cause != Cause::unavailable) break;
  }
  return share;
}

GroupMembership::Share GroupMembership::ask_for_share(const std::string& address,
                                                      const Route& route) {
  const auto write = [&](FrameWriter& frame) {
    JsonWriter{frame.body()}
        .begin_object()
        .member("topic", route.topic)
        .member("consumerGroup", options_.group)
        .member("clientId", session_.client_id())
        .member("strategyName", options_.allocator.empty() ? "AVG" : options_.allocator)
        .member("messageModel", "CLUSTERING")
        .end_object();
  };
  const Result<JsonDocument> answer =
      session_.call(address, RequestCode::query_assignment, write, read_body);
  if (!answer) return answer.error();
  const JsonValue assignments = (*answer)["messageQueueAssignments"];
  if (assignments.is_null()) return std::optional<std::set<Queue>>{};

  std::set<Queue> queues;
  for (const JsonValue assignment : assignments.items()) {
    if (assignment["mode"].text() == "POP") {
      session_.report(
          {Cause::unsupported, "the group is set to POP on topic \"" + route.topic +
                                   "\", so a push consumer gets no queue. Use a SimpleConsumer."});
    } else if (Queue queue = queue_from_json(assignment["messageQueue"]);
               queue.topic == route.topic) {
      queues.insert(std::move(queue));
    }
  }
  return std::optional{std::move(queues)};
}

/// Even shares of consecutive queues, as Apache's clients make them by default.
GroupMembership::Share GroupMembership::work_out_share(const std::string& address,
                                                       const Route& route) {
  const Result<JsonDocument> answer = session_.call(
      address, RequestCode::consumer_list,
      [&](FrameWriter& frame) { frame.field("consumerGroup", options_.group); }, read_body);
  if (!answer) return answer.error();
  std::set<std::string_view> members;
  for (const JsonValue id : (*answer)["consumerIdList"].items()) members.insert(id.text());
  const auto self = members.find(session_.client_id());
  if (self == members.end()) return std::optional<std::set<Queue>>{};

  const auto [each, spare] = std::div(std::ssize(route.readable), std::ssize(members));
  const auto first_of = [&](std::ptrdiff_t member) {
    return route.readable.begin() + member * each + std::min(member, spare);
  };
  const std::ptrdiff_t index = std::distance(members.begin(), self);
  return std::optional{std::set<Queue>{first_of(index), first_of(index + 1)}};
}

void GroupMembership::leave() {
  const auto write = [&](FrameWriter& frame) {
    frame.field("clientID", session_.client_id()).field("consumerGroup", options_.group);
  };
  std::vector<std::future<Status>> answers;
  for (const std::string& address : addresses()) {
    answers.push_back(session_.begin(address, RequestCode::unregister_client, write, read_status));
  }
  std::ignore = await_all(answers);  // Closing the connection says the same, a little later.
}

void GroupMembership::describe(JsonWriter& json, const std::vector<QueueProgress>& progress) const {
  json.begin_object().key("properties").begin_object();
  json.member("PROP_CONSUME_TYPE", "CONSUME_PASSIVELY")
      .member("PROP_CONSUMEORDERLY", options_.orderly ? "true" : "false")
      .member("PROP_THREADPOOL_CORE_SIZE", std::to_string(options_.flow.min_threads))
      .member("PROP_CONSUMER_START_TIMESTAMP", std::to_string(started_))
      .end_object();
  json.key("subscriptionSet").begin_array();
  for (const auto& [topic, parsed_filter] : filters_) parsed_filter.write(json, topic, started_);
  json.end_array().key("mqTable").begin_object();
  for (const QueueProgress& queue : progress) {
    queue_to_json(json, queue.queue)
        .begin_object()
        .member("commitOffset", queue.first_unfinished)
        .member("cachedMsgCount", queue.cached_messages)
        .member("cachedMsgSizeInMiB", queue.cached_bytes >> 20)
        .end_object();
  }
  json.end_object().end_object();
}

}  // namespace keel::client
