#include "handlers/group_json.hpp"

namespace keel::remoting {

JsonWriter& write_connection(JsonWriter& json, const Member& member) {
  return json.member("clientId", member.client_id)
      .member("clientAddr", member.client.address)
      .member("language", member.client.language)
      .member("version", member.client.version);
}

JsonWriter& write_subscription(JsonWriter& json, const Subscription& subscription) {
  return json.member("topic", subscription.topic)
      .member("subString", subscription.filter.text)
      .member("expressionType", subscription.filter.kind == FilterKind::tag ? "TAG" : "SQL92")
      .member("subVersion", subscription.version);
}

void write_members(JsonWriter& json, std::span<const Member> members,
                   FunctionRef<bool(const std::string&)> is_popped) {
  json.key("connectionSet").begin_array();
  for (const Member& member : members) {
    write_connection(json.begin_object(), member)
        .member("keelAsksForQueues", member.asks_for_queues)
        .member("keelProtocol", member.client.protocol);
    json.key("keelSubscriptions").begin_array();
    for (const Subscription& one : member.role.subscriptions) {
      const bool pops = member.role.style == ConsumerStyle::pop || is_popped(one.topic);
      write_subscription(json.begin_object(), one).member("pops", pops).end_object();
    }
    json.end_array().end_object();
  }
  json.end_array();
  json.member("messageModel", members.front().role.broadcasting ? "BROADCASTING" : "CLUSTERING");
}

void write_progress(JsonWriter& json, std::string_view broker, const TopicProgress& topic) {
  for (std::int32_t id = 0; const QueueProgress& queue : topic.queues) {
    write_queue(json, broker, {topic.topic, id++});
    json.begin_object()
        .member("brokerOffset", queue.end)
        .member("consumerOffset", queue.unfinished)
        .member("pullOffset", queue.delivered)
        .member("lastTimestamp", queue.last_finished);
    if (topic.is_out_of_order) json.member("keelOutOfOrder", true);
    // What is in no readable queue has no entry, so the first one speaks for it.
    if (id == 1 && topic.waiting_retries > 0)
      json.member("keelWaitingRetries", topic.waiting_retries);
    if (id == 1 && topic.stranded > 0) json.member("keelStranded", topic.stranded);
    if (topic.pops) json.member("keelPops", true);
    // Offsets cannot tell of popped messages that were acknowledged out of order.
    if (queue.lag != queue.end - queue.unfinished) json.member("keelLag", queue.lag);
    if (queue.unsubscribed_from) json.member("keelUnsubscribedFrom", *queue.unsubscribed_from);
    if (queue.lag_age_ms) json.member("keelLagAge", *queue.lag_age_ms);
    if (!queue.last_reader.empty()) json.member("keelLastReader", queue.last_reader);
    if (!topic.fault.empty()) json.member("keelFault", topic.fault);
    json.end_object();
  }
}

}  // namespace keel::remoting
