// An operator's questions about the clients that are connected.

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <keel/message_group.hpp>
#include <keel/services/assigning.hpp>
#include <keel/services/finding.hpp>
#include <map>

#include "client_link.hpp"
#include "handlers/group_json.hpp"
#include "remoting/replies.hpp"

namespace keel::remoting {
namespace {

/// `mqadmin` tells by these whether a message was filtered out.
JsonWriter& write_tags(JsonWriter& json, const FilterExpression& filter) {
  std::vector<std::string_view> tags;
  if (filter.kind == FilterKind::tag && filter.text != "*") {
    for (const auto tag : absl::StrSplit(filter.text, "||", absl::SkipWhitespace{})) {
      const auto bare = absl::StripAsciiWhitespace(tag);
      tags.emplace_back(bare.data(), bare.size());
    }
  }
  json.key("tagsSet").begin_array();
  for (const std::string_view tag : tags) json.value(tag);
  json.end_array().key("codeSet").begin_array();
  for (const std::string_view tag : tags) json.value(keel::detail::java_hash(tag));
  return json.end_array();
}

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
    write_subscription(json.key(topic).begin_object(), *subscription);
    write_tags(json, subscription->filter).member("classFilterMode", false).end_object();
  }
  json.end_object();
}

Status consumer_connections(Call& call, const requests::ConsumerConnections& request) {
  const std::string_view group = request.name;
  const auto described = call.broker().membership.describe(call.caller(), group);
  if (!described) return described.error();
  const std::vector<Member>& members = *described;
  if (members.empty()) {
    call.peer.refuse(call.request, ResponseCode::consumer_offline,
                     fmt::format("group \"{}\" has no members", group));
    return {};
  }
  return reply_with_object(call, [&](JsonWriter& json) {
    write_members(json, members, [&](const std::string& topic) {
      const auto mode = call.broker().assigning.mode(call.caller(), group, topic);
      return mode && mode->pop;
    });
    write_subscriptions(json, members);
    const ConsumerRole& role = members.front().role;
    const bool is_active =
        role.style == ConsumerStyle::pull || members.front().client.receives_by_hand;
    json.member("consumeType", is_active ? "CONSUME_ACTIVELY" : "CONSUME_PASSIVELY");
    if (role.start.starts_with("CONSUME_FROM_")) json.member("consumeFromWhere", role.start);
  });
}

Status producer_connections(Call& call, const requests::ProducerConnections& request) {
  const std::string_view group = request.name;
  const auto members = call.broker().membership.describe_producers(call.caller(), group);
  if (!members) return members.error();
  if (members->empty()) {
    return Error{Cause::internal, fmt::format("producer group \"{}\" has no members", group)};
  }
  return reply_with_object(call, [&](JsonWriter& json) {
    json.key("connectionSet").begin_array();
    for (const Member& member : *members)
      write_connection(json.begin_object(), member).end_object();
    json.end_array();
  });
}

Status all_producers(Call& call) {
  const auto members = call.broker().membership.describe_producers(call.caller(), {});
  if (!members) return members.error();
  std::map<std::string_view, std::vector<const Member*>> by_group;
  for (const Member& member : *members) by_group[member.role.group].push_back(&member);
  const TimeMs now = call.context.host.now_ms();
  return reply_with_object(call, [&](JsonWriter& json) {
    json.key("data").begin_object();
    for (const auto& [group, producers] : by_group) {
      json.key(group).begin_array();
      for (const Member* one : producers) {
        json.begin_object()
            .member("clientId", one->client_id)
            .member("remoteIP", "/" + one->client.address);
        json.member("language", one->client.language).member("version", one->client.version);
        json.member("lastUpdateTimestamp", now - one->silent_ms).end_object();
      }
      json.end_array();
    }
    json.end_object();
  });
}

Status consume_directly(Call& call, const requests::AskMember& request) {
  const RelayedRequest relayed{call, request};
  const Result<Position> position = read_position(call.read.text("msgId"));
  if (!call.read.ok() || !position) return call.read.ok() ? position.error() : call.read.error();
  const auto relay = [relayed](const Responder& to, const OwnedMessage& message) {
    std::string record;
    append_record(record, message.view(), to.context.store_host);
    return relayed.send(to, Contact::to_command, record);
  };
  call.broker().finding.by_position(call.caller(), *position, call.on_value(relay));
  return {};
}

Status consumer_running_info(Call& call, const requests::AskMember& request) {
  return RelayedRequest{call, request}.send(call, Contact::to_inspect);
}

}  // namespace

void add_client_handlers(Dispatcher& dispatcher) {
  dispatcher.on<consumer_connections>();
  dispatcher.on<consumer_running_info>();
  dispatcher.on<consume_directly>(RequestCode::consume_directly);
  dispatcher.on<producer_connections>();
  dispatcher.on(RequestCode::all_producers, all_producers);
}

}  // namespace keel::remoting
