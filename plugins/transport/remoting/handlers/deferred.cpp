// Ending transactions, sending messages back for a retry, recalling delayed ones, and redriving
// or discarding dead letters.

#include <keel/services/deferring.hpp>

#include "common/text.hpp"
#include "handlers/common.hpp"
#include "message_id.hpp"

namespace keel::remoting {
namespace {

Status end_transaction(Call& call, const requests::EndTransaction& request) {
  const TransactionId id{request.producer_group, request.offset, request.position,
                         request.only_for_topic};
  const bool commits = request.decision == system_flag::transaction_committed;
  if (!commits && request.decision != system_flag::transaction_rolled_back) {
    return call.acknowledge();  // The producer does not know yet.
  }
  const auto answer = [](const Responder& to, const Status& decided) {
    // The request is one-way, so nobody else will hear. A check that crosses a decision is routine.
    if (!decided && decided.error().cause != Cause::too_late) {
      to.context.host.warn(fmt::format("cannot end a transaction: {}", decided.error().message));
    }
    return to.acknowledge(decided);
  };
  call.broker().deferring.decide(call.caller(), id,
                                 commits ? Decision::commit : Decision::roll_back,
                                 call.on_outcome(answer, Ordering::none));
  return {};
}

Status send_back(Call& call, const requests::SendBack& request) {
  std::string id;
  append_message_id(id, call.context.store_host, request.position);
  RetryRequest retry{.group = request.group,
                     .position = request.position,
                     .delay_level = request.delay_level,
                     .max_retries = max_retries_of(call, request.max_retries),
                     .topic = request.only_for_topic};
  retry.origin_id = id;
  // It waits for a commit, which must not hold up the consumer's pulls.
  call.broker().deferring.retry(call.caller(), retry, call.acknowledge_later(Ordering::none));
  return {};
}

Status recall(Call& call, const requests::Recall& request) {
  const auto answer = [](const Responder& to, const std::string& unique_key) {
    return to.reply_with(requests::Recall::Reply{unique_key});
  };
  call.broker().deferring.recall(call.caller(), request.topic, request.handle,
                                 call.on_value(answer, Ordering::none));
  return {};
}

Result<RedriveRequest> read_dead_letters(const requests::Redrive& request) {
  RedriveRequest named{request.group, request.queue_id, request.from, request.end,
                       request.to_topic};
  for (std::string_view rest = request.body; !rest.empty();) {
    ChosenDeadLetter& one = named.chosen.emplace_back();
    if (named.chosen.size() > max_chosen_dead_letters ||
        !take_numbers(rest, one.offset, one.position)) {
      return Error{Cause::invalid_argument,
                   fmt::format("the body must list at most {} offsets, each with its position.",
                               max_chosen_dead_letters)};
    }
  }
  return named;
}

Status redrive(Call& call, const requests::Redrive& request) {
  const auto answer = [](const Responder& to, const RedriveResult& done) {
    return to.reply_with(
        requests::Redrive::Reply{done.next, done.redriven, done.refused, done.refusal});
  };
  const Result<RedriveRequest> named = read_dead_letters(request);
  if (!named) return named.error();
  call.broker().deferring.redrive(call.caller(), *named, call.on_value(answer));
  return {};
}

Status discard(Call& call, const requests::Redrive& request) {
  const auto answer = [](const Responder& to, const DiscardResult& done) {
    return to.reply_with(requests::Redrive::Reply{done.next, done.discarded, 0, {}});
  };
  const Result<RedriveRequest> named = read_dead_letters(request);
  if (!named) return named.error();
  call.broker().deferring.discard(call.caller(), *named, call.on_value(answer));
  return {};
}

Status redriven(Call& call, const requests::Redriven& request) {
  const auto answer = [](const Responder& to, const std::vector<RedrivenRange>& ranges) {
    requests::Redriven::Reply reply;
    for (const auto [first, end] : ranges) reply.ranges.push_back({first, end});
    return reply_with_json(to, reply);
  };
  call.broker().deferring.redriven(call.caller(), request.group, request.queue_id,
                                   call.on_value(answer));
  return {};
}

}  // namespace

void add_deferred_handlers(Dispatcher& dispatcher) {
  dispatcher.on<end_transaction>();
  dispatcher.on<send_back>();
  dispatcher.on<recall>();
  dispatcher.on<redrive>();
  dispatcher.on<redriven>();
  dispatcher.on<discard>(RequestCode::keel_discard);
}

}  // namespace keel::remoting
