// Pulls, with long polling.

#include <keel/services/pulling.hpp>
#include <optional>
#include <string>

#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

namespace pull_flag {
constexpr std::int32_t commit = 1;
constexpr std::int32_t may_hold = 2;
constexpr std::int32_t own_subscription = 4;
constexpr std::int32_t class_filter = 8;
}  // namespace pull_flag

ResponseCode code_for(PullOutcome outcome) {
  switch (outcome) {
    case PullOutcome::found:
      return ResponseCode::success;
    case PullOutcome::no_match:
    case PullOutcome::fetching:
      return ResponseCode::pull_retry_now;
    case PullOutcome::moved:
      return ResponseCode::pull_offset_moved;
    default:
      return ResponseCode::pull_nothing_new;
  }
}

/// A pull that owns its texts, so that it can be held. It is a Peer::Attempt.
struct Pull {
  const Site* site;
  std::shared_ptr<const Caller> caller;
  Header header;
  std::string group;
  std::string topic;
  std::optional<FilterExpression> filter;
  PullRequest request;
  bool was_held = false;

  std::optional<WaitPoint> operator()(Peer& peer, MayWait may_wait) {
    request.session = peer.session;
    request.group = group;
    request.queue.topic = topic;
    request.filter = filter ? &*filter : nullptr;

    std::string& out = peer.output_for(header);
    BodyFirst body{out};
    const Result<PullResult> result = site->broker->pulling.pull(
        *caller, request,
        [&](const Message& message) { append_record(out, message, site->store_host); });
    if (!result) {
      body.discard();
      peer.refuse(header, result.error());
      return std::nullopt;
    }
    if (result->outcome == PullOutcome::fetching) {
      body.discard();
      if (may_wait != MayWait::no) return result->wait_point;
      BodyFirst empty{out};
      answer(empty, {PullOutcome::fetching, request.offset, result->bounds});
      return std::nullopt;
    }
    if (may_wait == MayWait::for_messages && keeps_waiting(*result)) {
      body.discard();
      was_held = true;
      request.offset = result->next;
      return result->wait_point;
    }
    answer(body, *result);
    return std::nullopt;
  }

  void answer(BodyFirst& body, const PullResult& result) const {
    FrameWriter{body, reply_header(header, code_for(result.outcome))}
        .field("nextBeginOffset", result.next)
        .field("minOffset", result.bounds.start)
        .field("maxOffset", result.bounds.end)
        .field("suggestWhichBrokerId", 0)
        .finish();
  }

  /// A held pull sleeps on through messages that are not for it.
  bool keeps_waiting(const PullResult& result) const {
    return result.outcome == PullOutcome::nothing_new ||
           (was_held && result.outcome == PullOutcome::no_match &&
            result.next == result.bounds.end);
  }
};

Status pull(Call& call) {
  FieldReader& read = call.read;
  const auto flags = read.required<std::int32_t>("sysFlag");
  const QueueName queue = read_queue(read);
  Pull attempt{
      .site = &call.site,
      .caller = call.peer.caller,
      .header = call.request,
      .group = std::string{read.text("consumerGroup")},
      .topic = std::string{queue.topic},
      .request = {.queue = queue,
                  .offset = read.required<QueueOffset>("queueOffset"),
                  .max_messages = read.required<std::int32_t>("maxMsgNums"),
                  .subscription_version = read.optional<std::int64_t>("subVersion").value_or(0)}};
  if (const auto max_bytes = read.optional<std::int32_t>("maxMsgBytes"); max_bytes > 0) {
    attempt.request.max_bytes = static_cast<std::size_t>(max_bytes.value_or(0));
  }
  attempt.request.client_checks_tags = read.text_or("expressionType", "TAG") == "TAG";
  const QueueOffset read_so_far = read.optional<QueueOffset>("commitOffset").value_or(-1);
  const std::chrono::milliseconds time{read.optional<TimeMs>("suspendTimeoutMillis").value_or(0)};
  if (!read.ok()) return read.error();

  if ((flags & pull_flag::class_filter) != 0) {
    return Error{Cause::unsupported,
                 "class filters are not supported. Use SQL92 or a filter plugin."};
  }
  if ((flags & pull_flag::own_subscription) != 0) {
    auto filter = to_filter(read.text_or("expressionType"), read.text_or("subscription"));
    if (!filter) return filter.error();
    attempt.filter = std::move(*filter);
  }
  // Now, and never on waking, when it could overwrite a newer commit. It only rides along: if it
  // fails the pull is still served, and the client's periodic commit reports the cause.
  if ((flags & pull_flag::commit) != 0 && read_so_far >= 0) {
    std::ignore = call.broker().offsets.commit(call.caller(), attempt.group, queue, read_so_far);
  }

  const bool is_long_poll = (flags & pull_flag::may_hold) != 0 && time.count() > 0;
  const std::optional<WaitPoint> point =
      attempt(call.peer, is_long_poll ? MayWait::for_messages : MayWait::for_worker);
  if (!point) return {};
  const auto hold = is_long_poll ? time : std::chrono::milliseconds{};
  return call.peer.hold(*point, hold, read.text_or("subscription").size(), std::move(attempt));
}

}  // namespace

void add_pull_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::pull, pull);
  dispatcher.on(RequestCode::lite_pull, pull);
}

}  // namespace keel::remoting
