// Heartbeats and member lists.

#include "client_link.hpp"
#include "handlers/common.hpp"
#include "remoting/requests/lite.hpp"
#include "remoting/requests/nodes.hpp"

namespace keel::remoting {
namespace {

Result<ConsumerRole> to_role(const requests::ConsumerData& consumer) {
  ConsumerRole role{.group = std::string{consumer.group},
                    .broadcasting = is_broadcasting(consumer.message_model),
                    .start = std::string{consumer.start}};
  const std::string_view type = consumer.consume_type;
  if (type == "CONSUME_ACTIVELY" || type == "0") role.style = ConsumerStyle::pull;
  for (const requests::SubscriptionData& data : consumer.subscriptions) {
    Result<FilterExpression> filter = to_filter(data.filter_type, data.filter);
    if (!filter) return filter.error();
    role.subscriptions.push_back({std::string{data.topic}, std::move(*filter), data.version});
  }
  return role;
}

// The reply does not offer heartbeat V2, so clients keep sending their subscriptions.
Status heartbeat(Call& call, const requests::Heartbeat& request) {
  Heartbeat beat{.client_id = std::string{request.client_id}};
  for (const auto& producer : request.producers) beat.producer_groups.emplace_back(producer.group);
  for (const requests::ConsumerData& consumer : request.consumers) {
    Result<ConsumerRole> role = to_role(consumer);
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

Status list_member(Call& call, const requests::ListMember& request) {
  constexpr std::size_t max_text_bytes = 128;
  if (Status allowed = check_is_node(call); !allowed) return allowed;
  Membership& membership = call.broker().membership;
  if (request.client_id.empty()) {
    call.peer.listed_members.remove(membership, request.key);
    return call.acknowledge();
  }
  Result<ConsumerRole> role = to_role(request.consumer);
  if (!role) return role.error();
  role->style = ConsumerStyle::pop;
  role->is_lite = request.is_lite;
  const ClientInfo client{std::string{request.address.substr(0, max_text_bytes)},
                          std::string{request.language.substr(0, max_text_bytes)}, protocol_version,
                          request.receives_by_hand, "grpc_v2"};
  // The connection closes its sessions before it goes. A notice that is dropped is repeated.
  const auto pass_on = [&peer = call.peer,
                        id = std::string{request.client_id}](std::string_view name) {
    std::string frame;
    write_frame({frame, one_way_header(RequestCode::unsubscribe_lite, 0)},
                requests::UnsubscribeLite{id, name});
    peer.post([frame](Peer& proxy) {
      if (!proxy.is_congested()) proxy.output() += frame;
    });
  };
  return call.acknowledge(
      call.peer.listed_members.renew(membership, call.caller(), request.key,
                                     {std::string{request.client_id}, client, std::move(*role)},
                                     call.context.host.steady_ms(), pass_on));
}

Status unregister_client(Call& call, const requests::UnregisterClient& request) {
  return call.acknowledge(call.broker().membership.leave(
      call.caller(), call.peer.session, request.consumer_group, request.producer_group));
}

Status consumer_list(Call& call, const requests::ConsumerList& request) {
  const std::string_view group = request.group;
  const auto ids = call.broker().membership.members(call.caller(), group);
  if (!ids) return ids.error();
  // On an error a client keeps its queues; an empty list would make it drop them.
  if (ids->empty())
    return Error{Cause::internal, fmt::format("group \"{}\" has no members", group)};

  return reply_with_json(call, requests::ConsumerList::Reply{{ids->begin(), ids->end()}});
}

Status check_client_config(Call& call, const requests::CheckFilter& request) {
  const auto filter = to_filter(request.subscription.filter_type, request.subscription.filter);
  if (!filter) return filter.error();
  call.broker().membership.check_filter(call.caller(), *filter,
                                        call.acknowledge_later(Ordering::none));
  return {};
}

}  // namespace

void add_membership_handlers(Dispatcher& dispatcher) {
  dispatcher.on<heartbeat>();
  dispatcher.on<list_member>();
  dispatcher.on<unregister_client>();
  dispatcher.on<consumer_list>();
  dispatcher.on<check_client_config>();
}

}  // namespace keel::remoting
