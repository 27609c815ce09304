// Pulls, with long polling.

#include <algorithm>
#include <keel/names.hpp>
#include <keel/services/pulling.hpp>
#include <optional>
#include <string>

#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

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
  const RemotingContext* context;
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
    const Result<PullResult> result = context->broker->pulling.pull(
        *caller, request,
        [&](const Message& message) { append_record(out, message, context->store_host); });
    if (!result) {
      body.discard();
      peer.refuse(header, result.error());
      return std::nullopt;
    }
    if (result->outcome == PullOutcome::fetching) {
      body.discard();
      if (may_wait != MayWait::no) return result->wait_point;
      BodyFirst empty{out};
      answer(peer, empty, {PullOutcome::fetching, request.offset, result->bounds});
      return std::nullopt;
    }
    if (may_wait == MayWait::for_messages && keeps_waiting(*result)) {
      body.discard();
      was_held = true;
      request.offset = result->next;
      return result->wait_point;
    }
    answer(peer, body, *result);
    return std::nullopt;
  }

  void answer(Peer& peer, BodyFirst& body, const PullResult& result) const {
    write_frame({body, peer.answering(header, code_for(result.outcome), was_held)},
                requests::Pull::Reply{result.next, result.bounds.start, result.bounds.end, 0,
                                      group == tools_group ? result.topic_id : 0});
  }

  /// A held pull goes on waiting after messages that its filter skips.
  bool keeps_waiting(const PullResult& result) const {
    return result.outcome == PullOutcome::nothing_new ||
           (was_held && result.outcome == PullOutcome::no_match &&
            result.next == result.bounds.end);
  }
};

Status pull(Call& call, const requests::Pull& request) {
  const auto has = [&](requests::Pull::Flag flag) { return (request.flags & flag) != 0; };
  const QueueName queue = name_of(request.queue);
  Pull attempt{.context = &call.context,
               .caller = call.peer.caller,
               .header = call.request,
               .group = std::string{request.group},
               .topic = std::string{queue.topic},
               .request = {.queue = queue,
                           .offset = request.offset,
                           .max_messages = request.max_messages,
                           .subscription_version = request.subscription_version}};
  // Programs size their batches by what Apache's broker gives.
  if (!request.is_uncapped) {
    attempt.request.max_messages =
        std::min(attempt.request.max_messages, call.context.max_pull_messages);
  }
  if (request.max_bytes > 0) attempt.request.max_bytes = request.max_bytes;
  attempt.request.client_checks_tags = request.filter_type == "TAG";
  const std::chrono::milliseconds time{TimeMs{request.hold_ms}};

  if (has(requests::Pull::has_class_filter)) {
    return Error{Cause::unsupported,
                 "class filters are not supported. Use SQL92 or a filter plugin."};
  }
  if (has(requests::Pull::has_own_filter)) {
    auto filter = to_filter(request.filter_type, request.filter);
    if (!filter) return filter.error();
    attempt.filter = std::move(*filter);
  }
  // Commit on arrival and not after a wait, when it could overwrite a newer commit. If this
  // fails the pull is still served, and the client's periodic commit reports the cause.
  if (has(requests::Pull::commits) && request.commit_offset >= 0) {
    std::ignore = call.broker().offsets.commit(call.caller(), attempt.group, queue,
                                               request.commit_offset, Committer::consumer);
  }

  const bool is_long_poll = has(requests::Pull::may_hold) && time.count() > 0;
  const std::optional<WaitPoint> point =
      attempt(call.peer, is_long_poll ? MayWait::for_messages : MayWait::for_worker);
  if (!point) return {};
  const auto hold = is_long_poll ? time : std::chrono::milliseconds{};
  return call.peer.hold(*point, hold, request.filter.size(), std::move(attempt));
}

}  // namespace

void add_pull_handlers(Dispatcher& dispatcher) {
  dispatcher.on<pull>();
  dispatcher.on<pull>(RequestCode::lite_pull);
}

}  // namespace keel::remoting
