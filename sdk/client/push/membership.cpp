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
std::vector<requests::SubscriptionData> GroupMembership::subscriptions() const {
  std::vector<requests::SubscriptionData> all;
  for (const auto& [topic, filter] : filters_) all.push_back(filter.subscription(topic, started_));
  return all;
}

Status GroupMembership::send_heartbeats() {
  const requests::ConsumerData consumer{
      .group = options_.group,
      .consume_type = "CONSUME_PASSIVELY",
      .message_model = options_.broadcasting ? "BROADCASTING" : "CLUSTERING",
      .start = start_name(options_.start),
      .subscriptions = subscriptions()};
  const requests::Heartbeat request{.client_id = session_.client_id(), .consumers = {consumer}};
  std::vector<std::future<Status>> answers;
  for (const std::string& address : addresses()) {
    answers.push_back(session_.begin(address, request, read_status));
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
  requests::QueryAssignment request{route.topic, options_.group, session_.client_id(),
                                    options_.allocator, "CLUSTERING"};
  if (request.allocator.empty()) request.allocator = "AVG";
  const Result<JsonDocument> answer = session_.call(address, request, read_body);
  if (!answer) return answer.error();
  const auto reply = remoting::from_json<requests::QueryAssignment::Reply>(answer->root());
  if (!reply.queues) return std::optional<std::set<Queue>>{};

  std::set<Queue> queues;
  for (const auto& [queue, mode] : *reply.queues) {
    if (mode == "POP") {
      session_.report(
          {Cause::unsupported, "the group is set to POP on topic \"" + route.topic +
                                   "\", so a push consumer gets no queue. Use a SimpleConsumer."});
    } else if (queue.topic == route.topic) {
      queues.insert(from_wire(queue));
    }
  }
  return std::optional{std::move(queues)};
}

/// Even shares of consecutive queues, as Apache's clients make them by default.
GroupMembership::Share GroupMembership::work_out_share(const std::string& address,
                                                       const Route& route) {
  const Result<JsonDocument> answer =
      session_.call(address, requests::ConsumerList{options_.group}, read_body);
  if (!answer) return answer.error();
  const auto reply = remoting::from_json<requests::ConsumerList::Reply>(answer->root());
  const std::set<std::string_view> members(reply.client_ids.begin(), reply.client_ids.end());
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
  const requests::UnregisterClient request{.client_id = session_.client_id(),
                                           .consumer_group = options_.group};
  std::vector<std::future<Status>> answers;
  for (const std::string& address : addresses()) {
    answers.push_back(session_.begin(address, request, read_status));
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
  to_json(json.key("subscriptionSet"), subscriptions());
  json.key("mqTable").begin_object();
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
