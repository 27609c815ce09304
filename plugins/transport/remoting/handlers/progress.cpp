// How far queues reach, and how far groups have read them.

#include <keel/services/inspecting.hpp>

#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

Status topic_stats(Call& call, const requests::TopicStats& request) {
  const auto answer = [topic = std::string{request.name}](const Responder& to,
                                                          const std::vector<QueueStats>& queues) {
    return reply_with_object(to, [&](JsonWriter& json) {
      json.key("offsetTable").begin_object();
      for (std::int32_t id = 0; const QueueStats& queue : queues) {
        write_queue(json, to.broker().catalog.identity().name, {topic, id++});
        json.begin_object()
            .member("minOffset", queue.bounds.start)
            .member("maxOffset", queue.bounds.end)
            .member("lastUpdateTimestamp", queue.last_stored)
            .end_object();
      }
      json.end_object();
    });
  };
  call.broker().inspecting.queue_stats(call.caller(), request.name, call.on_value(answer));
  return {};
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
    if (!topic.fault.empty()) json.member("keelFault", topic.fault);
    json.end_object();
  }
}

Status consume_stats(Call& call, const requests::ConsumeStats& request) {
  const auto answer = [](const Responder& to, const GroupProgress& progress) {
    return reply_with_object(to, [&](JsonWriter& json) {
      json.member("consumeTps", progress.rate).key("offsetTable").begin_object();
      for (const TopicProgress& topic : progress.topics)
        write_progress(json, to.broker().catalog.identity().name, topic);
      json.end_object();
    });
  };
  call.broker().inspecting.progress(call.caller(), request.group, request.topic,
                                    call.on_value(answer));
  return {};
}

Status retention_reports(Call& call, const requests::RetentionReports& request) {
  const auto answer = [](const Responder& to, const std::vector<RetentionReport>& reports) {
    return reply_with_object(to, [&](JsonWriter& json) {
      json.member("now", to.context.host.now_ms()).key("entries").begin_array();
      for (const RetentionReport& report : reports) {
        if (report.expired_unread == 0 && report.held == 0) continue;
        json.begin_object()
            .member("group", report.group)
            .member("topic", report.topic)
            .member("expiredUnread", report.expired_unread)
            .member("lastExpiredAt", report.last_expired_at)
            .member("held", report.held)
            .member("heldUntil", report.held_until)
            .end_object();
      }
      json.end_array();
    });
  };
  call.broker().inspecting.retention(call.caller(), request.group, call.on_value(answer));
  return {};
}

Status groups_of_topic(Call& call, const requests::GroupsOfTopic& request) {
  const auto answer = [](const Responder& to, const std::vector<std::string>& groups) {
    return reply_with_object(to, [&](JsonWriter& json) {
      json.key("groupList").begin_array();
      for (const std::string& group : groups) json.value(group);
      json.end_array();
    });
  };
  call.broker().inspecting.groups_reading(call.caller(), request.name, call.on_value(answer));
  return {};
}

}  // namespace

void add_progress_handlers(Dispatcher& dispatcher) {
  dispatcher.on<topic_stats>();
  dispatcher.on<consume_stats>();
  dispatcher.on<retention_reports>();
  dispatcher.on<groups_of_topic>();
}

}  // namespace keel::remoting
