#include "broker/pop/popper.hpp"

#include <thread>

#include "broker/pop/lease_keeper.hpp"
#include "broker/pop/pop_round.hpp"

namespace keel::broker {

Popper::Popper(BrokerLog& log, const MessageReader& messages, CatalogManager& catalog,
               Filters& filters, const StartRule& start_rule, Retries& retries,
               LongPolls& long_polls, Scanner& scanner, Traffic& traffic,
               const MemoryBudget& memory, Host host)
    : log_(log),
      messages_(messages),
      catalog_(catalog),
      filters_(filters),
      start_rule_(start_rule),
      retries_(retries),
      long_polls_(long_polls),
      scanner_(scanner),
      traffic_(traffic),
      max_lease_bytes_(memory.limit() / 4),
      host_(host) {}

Result<PopResult> Popper::pop(const PopRequest& request, MessageSink sink) {
  if (Status valid = check_invisible_time(request.invisible_ms); !valid) return valid.error();
  while (true) {
    Result<PopResult> result = try_pop(request, sink);
    // Only a race with another request defers a caller that would rather wait.
    if (!result || !result->is_deferred || request.may_defer) return result;
    std::this_thread::yield();
  }
}

Result<PopResult> Popper::try_pop(const PopRequest& request, MessageSink sink) {
  const bool takes_any = request.queue.id == any_queue;
  const Result<ReadAccess> access =
      catalog_.read_access(request.group, request.queue.topic, takes_any ? 0 : request.queue.id);
  if (!access) return access.error();
  if (!log_.is_open()) return Commits::not_leading();
  const Result<SharedFilter> filter =
      request.filter == nullptr ? SharedFilter{} : filters_.find(*request.filter);
  if (!filter) return filter.error();

  Traffic::Read done{request.group, request.queue.topic, access->reader(0), *filter};
  const auto compiling = scanner_.await_compiled(*filter, request.may_defer);
  if (!compiling) {
    done.outcome = compiling.error();
    traffic_.add(done);
    return compiling.error();
  }
  if (*compiling) return PopResult{.wait_point = **compiling, .is_deferred = true};
  const Status begun = start_rule_.begin({request.queue.topic, request.group},
                                         access->group.config.start, access->reader(0));
  if (!begun) return begun.error();

  const LongPolls::Subject subject = whole_topic(access->topic);
  PopResult result{.wait_point = long_polls_.point(subject, access->group.id, request.queue.id)};
  std::optional<BusyQueues::Claims> claims{std::in_place, busy_queues_};
  PopRound round{request,           access->group,  *filter,         log_,
                 messages_,         scanner_,       start_rule_,     *claims,
                 result.wait_point, host_.now_ms(), max_lease_bytes_};
  // Multiplying scatters the count, so that groups which pop in step do not always start alike.
  const auto scattered = static_cast<std::int32_t>(pops_++ * 2'654'435'761U >> 8);
  round.run(access->topic, access->queues,
            takes_any ? scattered % access->queues : request.queue.id);

  const Result<std::optional<TimeMs>> taken_at = store(request, round.plan);
  claims.reset();
  if (!taken_at) return taken_at.error();
  if (!*taken_at) return PopResult{.wait_point = LongPolls::no_wait(), .is_deferred = true};

  // The next waiter takes what is left, or learns when the new leases run out.
  if (round.delivered > 0 || round.left_some) long_polls_.pass_turn(subject, access->group.id);
  round.plan.reply.for_each([&](const Message& message) {
    done.amount.add(message);
    sink(message);
    return true;
  });
  done.outcome = round.fault;
  traffic_.add(done);
  if (round.delivered == 0 && !round.fault) return round.fault.error();

  result.delivered = round.delivered;
  result.taken_at = **taken_at;
  result.backlog = round.backlog;
  result.is_deferred = round.delivered == 0 && round.deferred;
  if (result.is_deferred) result.wait_point = *round.deferred;
  if (result.wait_point.subject == subject) result.wait_point.alarm = round.alarm;
  return result;
}

Result<std::optional<TimeMs>> Popper::store(const PopRequest& request, PopPlan& plan) {
  LeaseEdits edits;
  std::optional<TimeMs> taken_at = plan.start_leases(log_.clock(), request.invisible_ms, edits);
  if (plan.cursors.empty()) return taken_at;

  const Status written = log_.write([&](Writer& writer) -> Status {
    if (!plan.still_holds(writer)) {
      taken_at.reset();
      return {};
    }
    for (EncodedMessage& dead_letter : plan.dead_letters) {
      if (Status staged = retries_.stage_dead_letter(writer, dead_letter); !staged) return staged;
    }
    plan.stage_cursors(writer);
    edits.stage(writer);
    return {};
  });
  if (!written) return written.error();
  return taken_at;
}

}  // namespace keel::broker
