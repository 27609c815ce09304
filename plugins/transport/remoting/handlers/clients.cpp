// An operator's questions about the clients that are connected.

#include <map>

#include "client_link.hpp"
#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

void write_subscriptions(JsonWriter& json, const std::vector<Member>& members) {
  std::map<std::string_view, const Subscription*> newest;
  for (const Member& member : members) {
    for (const Subscription& subscription : member.role.subscriptions) {
      const Subscription*& listed = newest[subscription.topic];
      if (listed == nullptr || listed->version < subscription.version) listed = &subscription;
    }
  }
  json.key("subscriptionTable").begin_object();
  for (const auto& [topic, subscription] : newest) {
    json.key(topic)
        .begin_object()
        .member("topic", topic)
        .member("subString", subscription->filter.text)
        .member("expressionType", subscription->filter.kind == FilterKind::tag ? "TAG" : "SQL92")
        .member("subVersion", subscription->version)
        .end_object();
  }
  json.end_object();
}

Status consumer_connections(Call& call) {
  const std::string_view group = call.read.text("consumerGroup");
  if (!call.read.ok()) return call.read.error();
  const std::vector<Member> members = call.broker().membership.describe(group);
  if (members.empty()) {
    call.peer.refuse(call.request, ResponseCode::consumer_offline,
                     fmt::format("group \"{}\" has no members", group));
    return {};
  }
  return reply_with_object(call, [&](JsonWriter& json) {
    json.key("connectionSet").begin_array();
    for (const Member& member : members) {
      json.begin_object()
          .member("clientId", member.client_id)
          .member("clientAddr", member.client.address)
          .member("language", member.client.language)
          .member("version", member.client.version)
          .end_object();
    }
    json.end_array();
    write_subscriptions(json, members);
    json.member("messageModel", members.front().role.broadcasting ? "BROADCASTING" : "CLUSTERING");
  });
}

Status consumer_running_info(Call& call) {
  const std::string_view group = call.read.text("consumerGroup");
  const std::string_view client_id = call.read.text("clientId");
  if (!call.read.ok()) return call.read.error();
  return relay_to_member(call, group, client_id);
}

}  // namespace

void add_client_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::consumer_connections, consumer_connections);
  dispatcher.on(RequestCode::consumer_running_info, consumer_running_info);
}

}  // namespace keel::remoting
