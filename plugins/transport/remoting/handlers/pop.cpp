// Pops, with long polling, and the two requests that only look at what a pop would give.

#include <keel/services/popping.hpp>
#include <optional>
#include <string>

#include "ack_batch.hpp"
#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

constexpr std::int32_t max_popped_messages = 32;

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

/// A pop, a peek or a notification that owns its texts, so that it can be held. It is a
/// Peer::Attempt.
struct Pop {
  const RemotingContext* context;
  std::shared_ptr<const Caller> caller;
  Header header;
  std::string group;
  std::string topic;
  std::string attempt_id;
  std::string client_id;
  std::optional<FilterExpression> filter;
  PopRequest request;
  bool was_held = false;

  std::optional<WaitPoint> operator()(Peer& peer, MayWait may_wait) {
    request.group = group;
    request.queue.topic = topic;
    request.attempt_id = attempt_id;
    request.client_id = client_id;
    request.filter = filter ? &*filter : nullptr;
    const bool is_notification = header.request_code() == RequestCode::notification;

    std::string& out = peer.output_for(header);
    BodyFirst body{out};
    OffsetLists lists;
    const Result<PopResult> result =
        context->broker->popping.pop(*caller, request, [&](const Message& message) {
          if (is_notification) return;
          append_record(out, message, context->store_host);
          lists.add(message);
        });
    if (!result) {
      body.discard();
      peer.refuse(header, result.error());
      return std::nullopt;
    }
    if (result->delivered > 0 || (is_notification && result->has_more)) {
      answer(peer, body, *result, lists);
      return std::nullopt;
    }
    body.discard();
    was_held |= may_wait == MayWait::for_messages;
    if (may_wait == MayWait::for_messages ||
        (may_wait == MayWait::for_worker && result->is_deferred))
      return result->wait_point;
    BodyFirst empty{out};
    answer(peer, empty, *result, {});
    return std::nullopt;
  }

  void answer(Peer& peer, BodyFirst& body, const PopResult& result,
              const OffsetLists& lists) const {
    constexpr std::int32_t ordered_revive_queue = 999;
    const bool has_messages = result.delivered > 0;
    const auto frame = [&](ResponseCode if_empty) {
      return FrameWriter{
          body, peer.answering(header, has_messages ? ResponseCode::success : if_empty, was_held)};
    };
    if (header.request_code() == RequestCode::notification) {
      return write_frame(frame(ResponseCode::success),
                         requests::Notification::Reply{has_messages || result.has_more});
    }
    if (header.request_code() == RequestCode::peek) {
      return write_frame(frame(ResponseCode::pull_nothing_new),
                         requests::Peek::Reply{result.backlog + result.delivered});
    }
    const requests::LeaseTimes lease{result.taken_at, request.invisible_ms,
                                     request.order == Order::by_queue ? ordered_revive_queue : 0};
    write_frame(frame(ResponseCode::poll_timeout),
                requests::Pop::Reply{lease, result.backlog, lists.starts, lists.offsets});
  }
};

Status start(Call& call, std::optional<FilterExpression> filter, const PopRequest& request,
             TimeMs hold_ms) {
  Pop attempt{.context = &call.context,
              .caller = call.peer.caller,
              .header = call.request,
              .group = std::string{request.group},
              .topic = std::string{request.queue.topic},
              .attempt_id = std::string{request.attempt_id},
              .client_id = std::string{request.client_id},
              .filter = std::move(filter),
              .request = request};
  // The client's earlier acknowledgements must count, or the pop could deliver those messages
  // again.
  if (call.peer.acks().has_any_from(call.peer)) call.peer.acks().submit();
  const std::optional<WaitPoint> point =
      attempt(call.peer, hold_ms > 0 ? MayWait::for_messages : MayWait::for_worker);
  if (!point) return {};
  const std::size_t bytes = (attempt.filter ? attempt.filter->text.size() : 0) +
                            attempt.attempt_id.size() + attempt.client_id.size();
  return call.peer.hold(*point, std::chrono::milliseconds{hold_ms}, bytes, std::move(attempt));
}

Order order_of(const requests::Pop& request) {
  if (!request.is_ordered) return Order::none;
  if (request.order_by == requests::Pop::by_message_group) return Order::by_message_group;
  return request.order_by == requests::Pop::one_message_group ? Order::one_message_group
                                                              : Order::by_queue;
}

// `bornTime` is not compared with the broker's clock: a request never queues here, and a client
// whose clock is behind would get nothing.
Status pop(Call& call, const requests::Pop& request) {
  Result<FilterExpression> filter = to_filter(request.filter_type, request.filter);
  if (!filter) return filter.error();
  return start(call, std::move(*filter),
               {.group = request.group,
                .queue = name_of(request.queue),
                .max_messages = std::min<std::int32_t>(request.max_messages, max_popped_messages),
                .invisible_ms = request.invisible_ms,
                .from_first = request.start == requests::Pop::from_first,
                .order = order_of(request),
                .attempt_id = request.attempt_id,
                .client_gives_up = !request.takes_all_retries,
                .client_id = request.lite_client_id},
               request.hold_ms);
}

Status peek(Call& call, const requests::Peek& request) {
  return start(call, std::nullopt,
               {.group = request.group,
                .queue = name_of(request.queue),
                .max_messages = std::min<std::int32_t>(request.max_messages, max_popped_messages),
                .only_looks = true},
               0);
}

Status notification(Call& call, const requests::Notification& request) {
  const Result<FilterExpression> filter = to_filter(request.filter_type, request.filter);
  if (!filter) return filter.error();
  return start(call, request.filter.empty() ? std::nullopt : std::optional{*filter},
               {.group = request.group,
                .queue = name_of(request.queue),
                .max_messages = 1,
                .order = request.is_ordered ? Order::by_queue : Order::none,
                .attempt_id = request.attempt_id,
                .only_looks = true},
               request.hold_ms);
}

Status subscribe(Call& call, const requests::Subscribe& request) {
  Result<FilterExpression> filter = to_filter(request.filter_type, request.filter);
  if (!filter) return filter.error();
  Popping& popping = call.broker().popping;
  const Result<GroupConfig> group =
      popping.provide_group(call.caller(), request.group, request.topic, request.is_fifo);
  if (!group) return group.error();
  return call.acknowledge(popping.subscribe(call.caller(), request.group,
                                            {std::string{request.topic}, std::move(*filter)}));
}

}  // namespace

void add_pop_handlers(Dispatcher& dispatcher) {
  dispatcher.on<pop>();
  dispatcher.on<peek>();
  dispatcher.on<notification>();
  dispatcher.on<subscribe>();
}

}  // namespace keel::remoting
