// The name server: routes, clusters and topics.

#include <keel/services/routing.hpp>

#include "handlers/common.hpp"
#include "handlers/route_reply.hpp"

namespace keel::remoting {
namespace {

Status reply_with_local_route(const Responder& to, std::string_view topic,
                              bool needs_standard_json) {
  const std::vector<RoutePart> parts = to.context.routing.route(topic);
  if (parts.empty()) {
    return Error{Cause::no_such_topic,
                 fmt::format("no broker has topic \"{}\". Create it first.", topic)};
  }
  return reply_with_route(to, parts, topic, needs_standard_json);
}

Status route(Call& call, const requests::GetRoute& request) {
  Routing& routing = call.context.routing;
  if (routing.admit_requests())
    return reply_with_local_route(call, request.topic, request.needs_standard_json);
  // The node's own broker group is changing its master, and the route would show none.
  const auto answer = call.on_outcome(
      [topic = std::string{request.topic}, is_standard = bool{request.needs_standard_json}](
          const Responder& to, const Status& /*held*/) {
        return reply_with_local_route(to, topic, is_standard);
      },
      Ordering::none);
  routing.after_hold([answer] { answer(Status{}); });
  return {};
}

Status cluster_info(Call& call) {
  return reply_with_brokers(call, call.context.routing.brokers(),
                            call.context.refused_masters->list(call.context.host.steady_ms()));
}

Status all_topics(Call& call) {
  return reply_with_object(call, [&](JsonWriter& json) {
    json.key("topicList").begin_array();
    for (const std::string& topic : call.context.routing.topics()) json.value(topic);
    json.end_array();
  });
}

/// The dashboard goes on to ask the broker that is named.
Status system_topics(Call& call) {
  const std::vector<BrokerSet> all = call.context.routing.brokers();
  return reply_with_object(call, [&](JsonWriter& json) {
    json.key("topicList").begin_array();
    for (const BrokerSet& set : all) json.value(set.identity.cluster).value(set.identity.name);
    json.end_array();
    if (all.empty() || all.front().addresses.empty()) return;
    json.member("brokerAddr", all.front().addresses.begin()->second);
  });
}

Status topics_of_cluster(Call& call) {
  const std::string_view cluster = call.read.text("cluster");
  if (!call.read.ok()) return call.read.error();
  const auto is_there = [&](const RoutePart& part) {
    return part.brokers.identity.cluster == cluster;
  };
  return reply_with_object(call, [&](JsonWriter& json) {
    json.key("topicList").begin_array();
    for (const std::string& topic : call.context.routing.topics()) {
      if (std::ranges::any_of(call.context.routing.route(topic), is_there)) json.value(topic);
    }
    json.end_array();
  });
}

Status broker_members(Call& call) {
  BrokerSet members{
      {std::string{call.read.text("brokerName")}, std::string{call.read.text("clusterName")}}};
  if (!call.read.ok()) return call.read.error();
  for (const BrokerSet& brokers : call.context.routing.brokers()) {
    if (brokers.identity.name == members.identity.name) members.addresses = brokers.addresses;
  }
  return reply_with_object(call, [&](JsonWriter& json) {
    write_brokers(json.key("brokerMemberGroup"), members, /*quote_ids=*/false).end_object();
  });
}

Status delete_topic_route(Call& call, const requests::DeleteTopicRoute& request) {
  return call.acknowledge(
      call.context.registering.unregister_topic(call.caller(), request.topic, request.cluster));
}

template <bool is_writable>
Status set_writable(Call& call) {
  const std::string_view broker = call.read.text("brokerName");
  if (!call.read.ok()) return call.read.error();
  const Result<std::size_t> topics =
      call.context.registering.set_writable(call.caller(), broker, is_writable);
  if (!topics) return topics.error();
  call.reply().field(is_writable ? "addTopicCount" : "wipeTopicCount", *topics).finish();
  return {};
}

}  // namespace

void add_name_server_handlers(Dispatcher& dispatcher) {
  dispatcher.on<route>();
  dispatcher.on(RequestCode::cluster_info, cluster_info);
  dispatcher.on(RequestCode::all_topics, all_topics);
  dispatcher.on(RequestCode::system_topics, system_topics);
  dispatcher.on(RequestCode::topics_of_cluster, topics_of_cluster);
  dispatcher.on<delete_topic_route>();
  dispatcher.on(RequestCode::wipe_write_permission, set_writable<false>);
  dispatcher.on(RequestCode::add_write_permission, set_writable<true>);
  dispatcher.on(RequestCode::broker_members, broker_members);
}

}  // namespace keel::remoting
