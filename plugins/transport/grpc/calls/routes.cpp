#include "calls/calls.hpp"
#include "fields.hpp"

namespace keel::rpc {
namespace {

/// Routes put every broker group at the endpoint that the client dialled. Clients therefore get a
/// working address even behind a port mapping, and across a failover.
v2::MessageQueue queue_pattern(const GrpcContext& context, const auto& request,
                               const TopicConfig& topic) {
  v2::MessageQueue queue;
  *queue.mutable_topic() = request.topic();
  // Every queue repeats it, so a long one would multiply.
  constexpr std::size_t max_echo_bytes = 2'048;
  const v2::Endpoints& dialled = request.endpoints();
  const bool is_usable = dialled.addresses_size() > 0 && dialled.ByteSizeLong() <= max_echo_bytes &&
                         dialled.scheme() != v2::ADDRESS_SCHEME_UNSPECIFIED;
  *queue.mutable_broker()->mutable_endpoints() = is_usable ? dialled : context.own_endpoints;
  for (const v2::MessageType type : {v2::NORMAL, v2::FIFO, v2::DELAY, v2::TRANSACTION}) {
    if (accepts(topic, type)) queue.add_accept_message_types(type);
  }
  // As in RocketMQ, a MIXED topic does not announce these two.
  if (has_type(topic, "PRIORITY")) queue.add_accept_message_types(v2::PRIORITY);
  if (has_type(topic, "LITE")) queue.add_accept_message_types(v2::LITE);
  return queue;
}

v2::Permission permission_of(const BrokerQueues& part, std::int32_t id) {
  if (id < part.readable) return id < part.writable ? v2::READ_WRITE : v2::READ;
  return id < part.writable ? v2::WRITE : v2::NONE;
}

void list_queues(const Call& call, const TopicPermit& permit, const v2::QueryRouteRequest& request,
                 v2::QueryRouteResponse& response, const TopicRoute& topic) {
  v2::MessageQueue queue = queue_pattern(call.context, request, topic.config);
  for (const BrokerQueues& part : topic.brokers) {
    queue.mutable_broker()->set_name(to_utf8(part.broker));
    for (std::int32_t id = 0; id < part.queues; ++id) {
      queue.set_id(id);
      queue.set_permission(permission_of(part, id));
      *response.add_message_queues() = queue;
    }
  }
  repeat_settings_soon(call, permit.caller());
  call.finish();
}

// Any receive searches all of a broker group's queues, so one entry for each does for every kind of
// consumer group.
void list_assignments(const Call& call, const v2::QueryAssignmentRequest& request,
                      v2::QueryAssignmentResponse& response, const TopicRoute& topic) {
  v2::MessageQueue queue = queue_pattern(call.context, request, topic.config);
  queue.set_id(any_queue);
  for (const BrokerQueues& part : topic.brokers) {
    if (part.readable == 0) continue;
    queue.mutable_broker()->set_name(to_utf8(part.broker));
    queue.set_permission(permission_of(part, 0));
    *response.add_assignments()->mutable_message_queue() = queue;
  }
  call.finish(response.assignments().empty() ? unreadable_topic(request.topic()) : RpcStatus{});
}

/// It is logged too, because some clients hide the reason why they fail to start.
Error report_missing(GrpcContext& context, std::string_view topic) {
  constexpr TimeMs log_interval_ms = 10'000;
  Error missing{
      Cause::no_such_topic,
      fmt::format("topic \"{0}\" does not exist. Create it with `keel topic create '{0}' "
                  "--message-type mixed`, or set auto_create_topics = true under [transport.grpc].",
                  topic)};
  if (const TimeMs now = context.host.steady_ms(); now >= context.next_missing_topic_line) {
    context.next_missing_topic_line = now + log_interval_ms;
    context.host.warn("a client is refused: " + missing.message);
  }
  return missing;
}

}  // namespace

void query_route(const Call& call, const Caller& caller, const v2::QueryRouteRequest& request,
                 v2::QueryRouteResponse& response) {
  const Result<TopicPermit> permit = call.gateway().permit_route(caller, request.topic().name());
  if (!permit) return call.finish(unauthorized(permit.error()));
  if (const RpcStatus named = check_topic(request.topic()); !named) return call.finish(named);
  const auto list = call.then(
      std::bind_front(list_queues, call, *permit, std::cref(request), std::ref(response)));
  call.gateway().describe(*permit, [call, permit = *permit, list](Result<TopicRoute> topic) {
    if (topic || topic.error().cause != Cause::no_such_topic) return list(std::move(topic));
    if (!call.context.auto_create_topics)
      return call.finish(report_missing(call.context, permit.topic()));
    // A route query does not say what the topic is for.
    const TopicConfig mixed{.attributes = {{message_type_attribute, "MIXED"}}};
    call.gateway().create(permit, mixed, [call, permit, list](const Status& created) {
      created ? call.gateway().describe(permit, list) : call.finish(created);
    });
  });
}

void query_assignment(const Call& call, const Caller& caller,
                      const v2::QueryAssignmentRequest& request,
                      v2::QueryAssignmentResponse& response) {
  const Result<ReadPermit> permit =
      call.gateway().permit_read(caller, request.group().name(), request.topic().name());
  if (!permit) return call.finish(unauthorized(permit.error()));
  if (const RpcStatus named = check_topic(request.topic()); !named) return call.finish(named);
  if (const RpcStatus named = check_group(request.group()); !named) return call.finish(named);
  call.gateway().describe(
      *permit,
      call.then(std::bind_front(list_assignments, call, std::cref(request), std::ref(response))));
}

}  // namespace keel::rpc
