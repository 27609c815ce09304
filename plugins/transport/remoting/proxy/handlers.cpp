// The requests that the proxy's port serves, and the master that each of them goes to.

#include <algorithm>
#include <keel/names.hpp>

#include "handlers/route_reply.hpp"
#include "proxy/session.hpp"

namespace keel::remoting {
namespace {

using Route = std::vector<RoutePart>;

enum class Reach : std::uint8_t {
  /// The request is about messages or offsets that one broker group holds.
  one_master,
  /// Every master knows the members of all groups, so any can answer.
  any_master,
  all_masters,
};

/// What a request says of where it is going. Either may be empty.
struct Destination {
  std::string broker;
  std::string topic;
};

Destination destination_of(const Command& request) {
  const auto first_of = [&](std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
      if (const auto value = request.fields.find(name); value && !value->empty())
        return std::string{*value};
    }
    return std::string{};
  };
  const RequestCode code = request.request_code();
  if (code != RequestCode::lock_queues && code != RequestCode::unlock_queues &&
      code != RequestCode::batch_ack && code != RequestCode::query_assignment) {
    return {first_of({"bname", "n", "brokerName"}), first_of({"topic", "b", "originTopic"})};
  }
  const Result<JsonDocument> body = JsonDocument::parse(request.body);
  if (!body) return {};
  const std::vector<JsonValue> queues = (*body)["mqSet"].items();
  const JsonValue named = queues.empty() ? body->root() : queues.front();
  return {std::string{named["brokerName"].text()}, std::string{named["topic"].text()}};
}

Result<std::vector<MasterAddress>> choose_masters(const Route& route, const Destination& wanted,
                                                  Reach reach, std::string_view cluster) {
  if (reach == Reach::one_master && wanted.broker.empty() && route.size() > 1) {
    return Error{
        Cause::invalid_argument,
        "the request names no broker, and several could be meant. Use a client that "
        "names it, such as Java's from 4.9.5 or 5.1.0 on, or keep the topic on one broker group."};
  }
  std::vector<MasterAddress> masters;
  for (const RoutePart& part : route) {
    const std::string& name = part.brokers.identity.name;
    const auto master = part.brokers.addresses.find(master_id);
    if (master == part.brokers.addresses.end()) continue;
    if (reach != Reach::all_masters && !wanted.broker.empty() && wanted.broker != name) continue;
    masters.push_back({name, master->second});
    if (reach != Reach::all_masters) break;
  }
  if (!masters.empty()) return masters;
  return Error{
      Cause::unavailable,
      fmt::format(R"({} of cluster "{}" has a master now. Try again, or check cluster under )"
                  "[broker] on the proxy.",
                  wanted.broker.empty()
                      ? "no broker group"
                      : fmt::format(R"(no broker group "{:.200}")", wanted.broker),
                  cluster)};
}

Status pass_on(const Responder& to, std::shared_ptr<const OwnedFrame> request, const Route& route,
               const Destination& wanted, Reach reach) {
  auto masters = choose_masters(route, wanted, reach, to.context.cluster);
  if (!masters) return masters.error();
  return ProxySession::of(to.context, to.peer)
      .forward(to.peer, std::move(request), std::move(*masters));
}

template <Reach reach>
Status forward(Call& call) {
  const Destination wanted = destination_of(call.request);
  auto request = std::make_shared<const OwnedFrame>(call.request);
  Routing& routing = call.context.routing;
  const std::string& cluster = call.context.cluster;
  const bool goes_by_topic = wanted.broker.empty() &&
                             is_valid_name(wanted.topic, max_topic_bytes) &&
                             reach != Reach::all_masters;
  const std::string& subject = goes_by_topic ? wanted.topic : cluster;
  if (const std::optional<Route> known = routing.whole_route(subject); known && !known->empty())
    return pass_on(call, std::move(request), *known, wanted, reach);

  const auto found = call.on_value([request, wanted](const Responder& to, const Route& route) {
    return pass_on(to, request, route, wanted, reach);
  });
  // A topic that is made by its first send has no route yet.
  routing.find_route(subject, [&routing, &cluster, found](Result<Route> route) {
    route && route->empty() ? routing.find_route(cluster, found) : found(std::move(route));
  });
  return {};
}

Status proxied_route(Call& call, const requests::GetRoute& request) {
  const auto answer = [topic = std::string{request.topic},
                       needs_standard_json = bool{request.needs_standard_json}](
                          const Responder& to, Route parts) -> Status {
    std::erase_if(parts, [&](const RoutePart& part) {
      return part.brokers.identity.cluster != to.context.cluster;
    });
    if (parts.empty()) {
      return Error{Cause::no_such_topic,
                   fmt::format(R"(no broker of cluster "{}" has topic "{}". Create it first.)",
                               to.context.cluster, topic)};
    }
    for (RoutePart& part : parts) part.brokers.addresses = {{master_id, to.context.proxy->address}};
    return reply_with_route(to, parts, topic, needs_standard_json);
  };
  call.context.routing.find_route(request.topic, call.on_value(answer, Ordering::none));
  return {};
}

Status proxied_brokers(Call& call) {
  const auto answer = [](const Responder& to, const Route& route) {
    std::vector<BrokerSet> all;
    for (const RoutePart& part : route)
      all.push_back({part.brokers.identity, {{master_id, to.context.proxy->address}}});
    return reply_with_brokers(to, all);
  };
  call.context.routing.find_route(call.context.cluster, call.on_value(answer, Ordering::none));
  return {};
}

}  // namespace

void add_proxy_handlers(Dispatcher& dispatcher) {
  using enum RequestCode;
  dispatcher.on<proxied_route>();
  dispatcher.on(cluster_info, proxied_brokers);
  for (const RequestCode code : {send,
                                 send_v2,
                                 send_batch,
                                 send_reply,
                                 send_reply_v2,
                                 end_transaction,
                                 recall,
                                 query_offset,
                                 commit_offset,
                                 search_offset,
                                 max_offset,
                                 min_offset,
                                 earliest_store_time,
                                 lock_queues,
                                 unlock_queues,
                                 pull,
                                 lite_pull,
                                 send_back,
                                 pop,
                                 peek,
                                 notification,
                                 ack,
                                 batch_ack,
                                 change_invisible_time}) {
    dispatcher.on(code, forward<Reach::one_master>);
  }
  for (const RequestCode code : {consumer_list, check_client_config, query_assignment})
    dispatcher.on(code, forward<Reach::any_master>);
  for (const RequestCode code : {heartbeat, unregister_client})
    dispatcher.on(code, forward<Reach::all_masters>);
}

}  // namespace keel::remoting
