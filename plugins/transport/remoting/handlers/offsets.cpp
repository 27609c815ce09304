// Queues' bounds, and groups' offsets.

#include <algorithm>
#include <keel/services/catalog.hpp>
#include <keel/services/resetting.hpp>
#include <limits>

#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

Status reply_with_offset(const Responder& to, QueueOffset offset) {
  to.reply().field("offset", offset).finish();
  return {};
}

Status reply_with_group_offset(const Responder& to, std::optional<QueueOffset> offset) {
  if (!offset) return Error{Cause::not_found, "the group has no offset on this queue"};
  return reply_with_offset(to, *offset);
}

bool has_own_start(const Call& call, std::string_view group) {
  const Result<GroupConfig> config = call.broker().catalog.find_group(call.caller(), group);
  return config && config->start != GroupStart::as_rocketmq;
}

Status query_offset(Call& call) {
  const std::string_view group = call.read.text("consumerGroup");
  const QueueName queue = read_queue(call.read);
  const bool takes_any_rule = call.read.optional<bool>("setZeroIfNotFound").value_or(true);
  // Keel's client wants a start that the group was given, but not RocketMQ's guess.
  const bool takes_own_rule = call.read.optional<bool>("keelGroupStart").value_or(false);
  if (!call.read.ok()) return call.read.error();

  Offsets& offsets = call.broker().offsets;
  const auto committed = offsets.committed(call.caller(), group, queue);
  if (!committed) return committed.error();
  if (*committed || !(takes_any_rule || (takes_own_rule && has_own_start(call, group)))) {
    return reply_with_group_offset(call, *committed);
  }
  offsets.starting_point(call.caller(), group, queue, call.on_value(reply_with_group_offset));
  return {};
}

Status commit_offset(Call& call) {
  const std::string_view group = call.read.text("consumerGroup");
  const QueueName queue = read_queue(call.read);
  const auto next = call.read.required<QueueOffset>("commitOffset");
  if (!call.read.ok()) return call.read.error();
  return call.acknowledge(call.broker().offsets.commit(call.caller(), group, queue, next));
}

template <QueueOffset QueueBounds::* which>
Status bound(Call& call) {
  const QueueName queue = read_queue(call.read);
  if (!call.read.ok()) return call.read.error();
  const Result<QueueBounds> bounds = call.broker().offsets.bounds(call.caller(), queue);
  return bounds ? reply_with_offset(call, (*bounds).*which) : bounds.error();
}

Status search_offset(Call& call) {
  const QueueName queue = read_queue(call.read);
  const auto time = call.read.required<TimeMs>("timestamp");
  const std::string_view boundary = call.read.text_or("boundaryType");
  if (!call.read.ok()) return call.read.error();

  Offsets& offsets = call.broker().offsets;
  if (boundary != "UPPER" && boundary != "upper") {
    offsets.offset_at(call.caller(), queue, time, call.on_value(reply_with_offset));
    return {};
  }
  const Result<QueueBounds> bounds = offsets.bounds(call.caller(), queue);
  if (!bounds) return bounds.error();
  const auto answer = [start = bounds->start](const Responder& to, QueueOffset after) {
    return reply_with_offset(to, std::max(after - 1, start));
  };
  const TimeMs later = std::min(time, std::numeric_limits<TimeMs>::max() - 1) + 1;
  offsets.offset_at(call.caller(), queue, later, call.on_value(answer));
  return {};
}

Status earliest_store_time(Call& call) {
  const QueueName queue = read_queue(call.read);
  if (!call.read.ok()) return call.read.error();
  const auto answer = [](const Responder& to, std::optional<TimeMs> time) {
    to.reply().field("timestamp", time.value_or(-1)).finish();
    return Status{};
  };
  call.broker().offsets.oldest_time(call.caller(), queue, call.on_value(answer));
  return {};
}

Status reset_offset(Call& call) {
  FieldReader& read = call.read;
  // Any of these three is -1 when it is not given.
  const auto given = []<typename T>(std::optional<T> value) {
    return value == -1 ? std::nullopt : value;
  };
  // The form that names a queue has no way to ask for force, and means it.
  const auto queue_id = given(read.optional<std::int32_t>("queueId"));
  const ResetRequest request{
      .group = read.text("group"),
      .topic = read.text("topic"),
      .queue_id = queue_id,
      .time =
          given(read.optional<TimeMs>("timestamp")).value_or(std::numeric_limits<TimeMs>::max()),
      .offset = given(read.optional<QueueOffset>("offset")),
      .may_skip = read.optional<bool>("isForce").value_or(true) || queue_id.has_value()};
  if (!read.ok()) return read.error();
  const auto answer = [topic = std::string{request.topic}](const Responder& to,
                                                           const OffsetsByQueue& offsets) {
    return reply_with_object(to, [&](JsonWriter& json) {
      write_offset_table(json, to.broker().catalog.identity().name, topic, offsets, Language::java);
    });
  };
  call.broker().resetting.reset(call.caller(), request, call.on_value(answer));
  return {};
}

}  // namespace

void add_offset_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::query_offset, query_offset);
  dispatcher.on(RequestCode::commit_offset, commit_offset);
  dispatcher.on(RequestCode::min_offset, bound<&QueueBounds::start>);
  dispatcher.on(RequestCode::max_offset, bound<&QueueBounds::end>);
  dispatcher.on(RequestCode::search_offset, search_offset);
  dispatcher.on(RequestCode::earliest_store_time, earliest_store_time);
  dispatcher.on(RequestCode::reset_offset, reset_offset);
}

}  // namespace keel::remoting
