#include "calls/calls.hpp"
#include "fields.hpp"

namespace keel::rpc {
namespace {

Result<TopicConfig> find_routed_topic(const Site& site, const std::string& name, bool may_create) {
  Catalog& catalog = site.broker.catalog;
  if (std::optional<TopicConfig> topic = catalog.find_topic(name)) return std::move(*topic);
  if (!may_create) {
    return Error{Cause::no_such_topic,
                 fmt::format("topic \"{}\" does not exist. Create it, or set auto_create_topics = "
                             "true under [transport.grpc].",
                             name)};
  }
  // A route query does not say what the topic is for.
  TopicConfig created{.attributes = {{message_type_attribute, "MIXED"}}};
  if (const Status put = catalog.put_topic(name, created); !put) return put.error();
  return created;
}

std::int32_t queues_with(const TopicConfig& topic, std::int32_t right) {
  if ((topic.permissions & right) == 0) return 0;
  return right == permission::read ? topic.read_queues : topic.write_queues;
}

/// It names the endpoint that the client dialled, which holds behind any port mapping.
v2::MessageQueue queue_pattern(const Site& site, const v2::Resource& name, const TopicConfig& topic,
                               const v2::Endpoints& dialled) {
  v2::MessageQueue queue;
  *queue.mutable_topic() = name;
  queue.mutable_broker()->set_name(to_utf8(site.broker.catalog.identity().name));
  // Every queue repeats it, so a long one would multiply.
  constexpr std::size_t max_echo_bytes = 2'048;
  const bool is_usable = dialled.addresses_size() > 0 && dialled.ByteSizeLong() <= max_echo_bytes &&
                         dialled.scheme() != v2::ADDRESS_SCHEME_UNSPECIFIED;
  *queue.mutable_broker()->mutable_endpoints() = is_usable ? dialled : site.own_endpoints;
  for (const v2::MessageType type : {v2::NORMAL, v2::FIFO, v2::DELAY, v2::TRANSACTION}) {
    if (accepts(topic, type)) queue.add_accept_message_types(type);
  }
  return queue;
}

}  // namespace

Verdict query_route(const Caller& caller, const v2::QueryRouteRequest& request,
                    v2::QueryRouteResponse& response) {
  if (Verdict named = check_topic(request.topic()); !named) return named;
  const Site& site = caller.site;
  const auto topic = find_routed_topic(site, request.topic().name(), site.auto_create_topics);
  if (!topic) return topic.error();

  const v2::MessageQueue pattern =
      queue_pattern(site, request.topic(), *topic, request.endpoints());
  for (std::int32_t id = 0; id < std::max(topic->read_queues, topic->write_queues); ++id) {
    const bool writes = id < queues_with(*topic, permission::write);
    v2::MessageQueue& queue = *response.add_message_queues() = pattern;
    queue.set_id(id);
    if (id < queues_with(*topic, permission::read)) {
      queue.set_permission(writes ? v2::READ_WRITE : v2::READ);
    } else {
      queue.set_permission(writes ? v2::WRITE : v2::NONE);
    }
  }
  repeat_settings_soon(caller);
  return {};
}

// Any receive searches all of a broker's queues, so one entry does for every kind of group.
Verdict query_assignment(const Caller& caller, const v2::QueryAssignmentRequest& request,
                         v2::QueryAssignmentResponse& response) {
  if (Verdict named = check_topic(request.topic()); !named) return named;
  if (Verdict named = check_group(request.group()); !named) return named;
  const auto topic = find_routed_topic(caller.site, request.topic().name(), false);
  if (!topic) return topic.error();
  if (queues_with(*topic, permission::read) == 0) {
    return {v2::FORBIDDEN, "topic \"{}\" may not be read. Give it read permission.",
            request.topic().name()};
  }
  v2::MessageQueue& queue = *response.add_assignments()->mutable_message_queue();
  queue = queue_pattern(caller.site, request.topic(), *topic, request.endpoints());
  queue.set_id(any_queue);
  queue.set_permission(queues_with(*topic, permission::write) > 0 ? v2::READ_WRITE : v2::READ);
  return {};
}

}  // namespace keel::rpc
