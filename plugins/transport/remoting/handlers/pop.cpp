// Pops, with long polling.

#include <keel/services/popping.hpp>
#include <optional>
#include <string>

#include "ack_batch.hpp"
#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

constexpr std::int32_t max_popped_messages = 32;
constexpr std::int32_t start_at_first = 0;

/// From these two lists a client builds each message's receipt handle. They have an entry for each
/// queue: "0 queue first" and "0 queue first,second,...".
struct OffsetLists {
  std::string starts;
  std::string offsets;
  std::int32_t queue_id = any_queue;

  void add(const Message& message) {
    if (std::exchange(queue_id, message.queue_id) == message.queue_id) {
      offsets += fmt::format(",{}", message.offset);
      return;
    }
    const std::string entry =
        fmt::format("{}0 {} {}", starts.empty() ? "" : ";", message.queue_id, message.offset);
    starts += entry;
    offsets += entry;
  }
};

/// A pop that owns its texts, so that it can be held. It is a Peer::Attempt.
struct Pop {
  const Site* site;
  std::shared_ptr<const Caller> caller;
  Header header;
  std::string group;
  std::string topic;
  std::string attempt_id;
  FilterExpression filter;
  PopRequest request;

  std::optional<WaitPoint> operator()(Peer& peer, MayWait may_wait) {
    request.group = group;
    request.queue.topic = topic;
    request.attempt_id = attempt_id;
    request.filter = &filter;

    std::string& out = peer.output_for(header);
    BodyFirst body{out};
    OffsetLists lists;
    const Result<PopResult> result =
        site->broker->popping.pop(*caller, request, [&](const Message& message) {
          append_record(out, message, site->store_host);
          lists.add(message);
        });
    if (!result) {
      body.discard();
      peer.refuse(header, result.error());
      return std::nullopt;
    }
    if (result->delivered == 0) {
      body.discard();
      if (may_wait == MayWait::for_messages ||
          (may_wait == MayWait::for_worker && result->is_deferred))
        return result->wait_point;
      BodyFirst empty{out};
      answer(empty, *result, {});
    } else {
      answer(body, *result, lists);
    }
    return std::nullopt;
  }

  void answer(BodyFirst& body, const PopResult& result, const OffsetLists& lists) const {
    constexpr std::int32_t ordered_revive_queue = 999;
    const auto code = result.delivered > 0 ? ResponseCode::success : ResponseCode::poll_timeout;
    FrameWriter{body, reply_header(header, code)}
        .field("popTime", result.taken_at)
        .field("invisibleTime", request.invisible_ms)
        .field("reviveQid", request.order == Order::by_queue ? ordered_revive_queue : 0)
        .field("restNum", result.backlog)
        .field("startOffsetInfo", lists.starts)
        .field("msgOffsetInfo", lists.offsets)
        .finish();
  }
};

/// `orderBy` is Keel's own field, with which a gRPC proxy asks for less than a whole queue's lock.
Order read_order(FieldReader& read) {
  if (read.optional<bool>("order") != true) return Order::none;
  if (read.text_or("orderBy") == "messageGroup") return Order::by_message_group;
  return read.text_or("orderBy") == "oneMessageGroup" ? Order::one_message_group : Order::by_queue;
}

// `bornTime` is not compared with the broker's clock: a request never queues here, and a client
// whose clock is behind would get nothing.
Status pop(Call& call) {
  FieldReader& read = call.read;
  Result<FilterExpression> filter = to_filter(read.text_or("expType"), read.text_or("exp"));
  if (!filter) return filter.error();
  const QueueName queue = read_queue(read);
  Pop attempt{.site = &call.site,
              .caller = call.peer.caller,
              .header = call.request,
              .group = std::string{read.text("consumerGroup")},
              .topic = std::string{queue.topic},
              .attempt_id = std::string{read.text_or("attemptId")},
              .filter = std::move(*filter),
              .request = {.queue = queue,
                          .max_messages = std::min(read.required<std::int32_t>("maxMsgNums"),
                                                   max_popped_messages),
                          .invisible_ms = read.required<std::int64_t>("invisibleTime"),
                          .from_first = read.optional<std::int32_t>("initMode") == start_at_first,
                          .order = read_order(read)}};
  const std::chrono::milliseconds time{read.optional<TimeMs>("pollTime").value_or(0)};
  if (!read.ok()) return read.error();

  // An ordered pop gets nothing until the messages before it have been acknowledged.
  if (attempt.request.order != Order::none) call.peer.acks().submit();
  const std::optional<WaitPoint> point =
      attempt(call.peer, time.count() > 0 ? MayWait::for_messages : MayWait::for_worker);
  const std::size_t bytes = attempt.filter.text.size() + attempt.attempt_id.size();
  return point ? call.peer.hold(*point, time, bytes, std::move(attempt)) : Status{};
}

}  // namespace

void add_pop_handlers(Dispatcher& dispatcher) { dispatcher.on(RequestCode::pop, pop); }

}  // namespace keel::remoting
