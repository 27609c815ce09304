// Queues' bounds, and groups' offsets.

#include <algorithm>
#include <keel/services/catalog.hpp>
#include <keel/services/resetting.hpp>
#include <limits>

#include "handlers/common.hpp"
#include "remoting/requests/summaries.hpp"

namespace keel::remoting {
namespace {

Status reply_with_offset(const Responder& to, QueueOffset offset) {
  return to.reply_with(requests::OffsetReply{offset});
}

Status reply_with_group_offset(const Responder& to, std::optional<QueueOffset> offset) {
  if (!offset) return Error{Cause::not_found, "the group has no offset on this queue"};
  return reply_with_offset(to, *offset);
}

bool has_own_start(const Call& call, std::string_view group) {
  const Result<GroupConfig> config = call.broker().catalog.find_group(call.caller(), group);
  return config && config->start != GroupStart::as_rocketmq;
}

Status query_offset(Call& call, const requests::QueryOffset& request) {
  const std::string_view group = request.group;
  const QueueName queue = name_of(request.queue);
  Offsets& offsets = call.broker().offsets;
  const auto committed = offsets.committed(call.caller(), group, queue);
  if (!committed) return committed.error();
  if (*committed ||
      !(request.takes_any_start || (request.takes_group_start && has_own_start(call, group)))) {
    return reply_with_group_offset(call, *committed);
  }
  offsets.starting_point(call.caller(), group, queue, call.on_value(reply_with_group_offset));
  return {};
}

Status commit_offset(Call& call, const requests::CommitOffset& request) {
  // Apache's consumers commit in the background, and wait for no answer. Its tools do wait.
  const Committer committer =
      call.request.is_one_way() ? Committer::consumer : Committer::consumer_or_operator;
  return call.acknowledge(call.broker().offsets.commit(
      call.caller(), request.group, name_of(request.queue), request.next, committer));
}

template <QueueOffset QueueBounds::* which>
Status bound(Call& call, const requests::QueueBound& request) {
  const Result<QueueBounds> bounds =
      call.broker().offsets.bounds(call.caller(), name_of(request.queue));
  return bounds ? reply_with_offset(call, (*bounds).*which) : bounds.error();
}

Status search_offset(Call& call, const requests::SearchOffset& request) {
  const QueueName queue = name_of(request.queue);
  const TimeMs time = request.time;
  Offsets& offsets = call.broker().offsets;
  if (request.boundary != "UPPER" && request.boundary != "upper") {
    offsets.offset_at(call.caller(), queue, time, call.on_value(reply_with_offset, Ordering::none));
    return {};
  }
  const Result<QueueBounds> bounds = offsets.bounds(call.caller(), queue);
  if (!bounds) return bounds.error();
  const auto answer = [start = bounds->start](const Responder& to, QueueOffset after) {
    return reply_with_offset(to, std::max(after - 1, start));
  };
  const TimeMs later = std::min(time, std::numeric_limits<TimeMs>::max() - 1) + 1;
  offsets.offset_at(call.caller(), queue, later, call.on_value(answer, Ordering::none));
  return {};
}

Status earliest_store_time(Call& call, const requests::QueueBound& request) {
  const auto answer = [](const Responder& to, std::optional<TimeMs> time) {
    to.reply().field("timestamp", time.value_or(-1)).finish();
    return Status{};
  };
  call.broker().offsets.oldest_time(call.caller(), name_of(request.queue),
                                    call.on_value(answer, Ordering::none));
  return {};
}

TimeMs reset_time_of(TimeMs given) {
  return given == -1 ? std::numeric_limits<TimeMs>::max() : given;
}

Status reset_offset(Call& call, const requests::ResetOffset& request) {
  ResetRequest reset{.group = request.group, .topic = request.topic};
  if (request.queue_id != -1) reset.queue_id = request.queue_id;
  reset.time = reset_time_of(request.time);
  if (request.offset.value_or(-1) != -1) reset.offset = *request.offset;
  // A request that names a queue has no `isForce` field, and may always skip messages.
  reset.may_skip = request.may_skip || reset.queue_id.has_value();
  const auto answer = [topic = std::string{request.topic}](const Responder& to,
                                                           const OffsetsByQueue& offsets) {
    return reply_with_object(to, [&](JsonWriter& json) {
      write_offset_table(json, to.broker().catalog.identity().name, topic, offsets, Language::java);
    });
  };
  call.broker().resetting.reset(call.caller(), reset, call.on_value(answer));
  return {};
}

Status preview_reset(Call& call, const requests::PreviewReset& request) {
  const auto answer = [](const Responder& to, const ResetPreview& preview) {
    requests::PreviewReset::Reply reply{preview.is_counted};
    reply.queues.reserve(preview.queues.size());
    for (const QueueMove& one : preview.queues)
      reply.queues.push_back({one.to, one.skipped, one.repeated});
    return reply_with_json(to, reply);
  };
  call.broker().resetting.preview(call.caller(), request.group, request.topic,
                                  reset_time_of(request.time), call.on_value(answer));
  return {};
}

}  // namespace

void add_offset_handlers(Dispatcher& dispatcher) {
  dispatcher.on<preview_reset>();
  dispatcher.on<query_offset>();
  dispatcher.on<commit_offset>();
  dispatcher.on<bound<&QueueBounds::start>>(RequestCode::min_offset);
  dispatcher.on<bound<&QueueBounds::end>>(RequestCode::max_offset);
  dispatcher.on<search_offset>();
  dispatcher.on<earliest_store_time>(RequestCode::earliest_store_time);
  dispatcher.on<reset_offset>();
}

}  // namespace keel::remoting
