// How far queues reach, and how far groups have read them.

#include <keel/services/inspecting.hpp>
#include <keel/services/metering.hpp>

#include "handlers/group_json.hpp"
#include "net/ip.hpp"

namespace keel::remoting {
namespace {

Status topic_stats(Call& call, const requests::TopicStats& request) {
  const Result<Rate> sent = call.broker().metering.rate(call.caller(), Measure::sent, request.name,
                                                        {}, call.context.host.now_ms() - 60'000);
  const auto answer = [topic = std::string{request.name}, rate = sent ? sent->per_second() : 0](
                          const Responder& to, const std::vector<QueueStats>& queues) {
    return reply_with_object(to, [&](JsonWriter& json) {
      json.member("topicPutTps", rate).key("offsetTable").begin_object();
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

std::string all_progress_json(const std::vector<GroupProgress>& groups,
                              const RemotingContext& context, bool only_ordered) {
  std::string body;
  JsonWriter json{body};
  std::int64_t lag = 0;
  std::int64_t in_flight = 0;
  json.begin_object().key("consumeStatsList").begin_array();
  for (const GroupProgress& group : groups) {
    json.begin_object().key(group.group).begin_array();
    for (const TopicProgress& topic : group.topics) {
      if (only_ordered && !topic.is_ordered) continue;
      json.begin_object().member("consumeTps", topic.rate).key("offsetTable").begin_object();
      write_progress(json, context.broker->catalog.identity().name, topic);
      json.end_object().end_object();
      for (const QueueProgress& queue : topic.queues) {
        lag += queue.lag;
        in_flight += queue.in_flight;
      }
    }
    json.end_array().end_object();
  }
  json.end_array().member("brokerAddr", to_string(context.store_host));
  json.member("totalDiff", lag).member("totalInflightDiff", in_flight).end_object();
  return body;
}

Status all_consume_stats(Call& call) {
  const RemotingContext& context = call.context;
  const bool only_ordered = call.read.optional<bool>("isOrder").value_or(false);
  const auto answer = call.on_value(reply_with_body);
  // The list may be long, so the worker that makes it also writes it.
  call.broker().inspecting.all_progress(
      call.caller(),
      [&context, only_ordered, answer](const Result<std::vector<GroupProgress>>& all) {
        answer(all ? Result<std::string>{all_progress_json(*all, context, only_ordered)}
                   : all.error());
      });
  return {};
}

Status topics_of_group(Call& call) {
  const auto answer = [](const Responder& to, const GroupProgress& progress) {
    return reply_with_object(to, [&](JsonWriter& json) {
      json.member("brokerAddr", to_string(to.context.store_host)).key("topicList").begin_array();
      for (const TopicProgress& topic : progress.topics) json.value(topic.topic);
      json.end_array();
    });
  };
  call.broker().inspecting.progress(call.caller(), call.read.text_or("group", ""), {},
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
  dispatcher.on(RequestCode::all_consume_stats, all_consume_stats);
  dispatcher.on(RequestCode::topics_of_group, topics_of_group);
  dispatcher.on<retention_reports>();
  dispatcher.on<groups_of_topic>();
}

}  // namespace keel::remoting
