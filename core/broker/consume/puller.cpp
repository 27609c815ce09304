#include "broker/consume/puller.hpp"

#include <algorithm>

#include "broker/state/errors.hpp"

namespace keel::broker {

Puller::Puller(const BrokerLog& log, CatalogManager& catalog, const Members& members,
               Filters& filters, const MessageReader& messages, const LongPolls& long_polls,
               Scanner& scanner, Resetter& resetter, LostTailGuard& lost_tail_guard,
               Traffic& traffic)
    : log_(log),
      catalog_(catalog),
      members_(members),
      filters_(filters),
      messages_(messages),
      long_polls_(long_polls),
      scanner_(scanner),
      resetter_(resetter),
      lost_tail_guard_(lost_tail_guard),
      traffic_(traffic) {}

Result<SharedFilter> Puller::filter_for(const PullRequest& request, const GroupConfig& group) {
  if (request.filter != nullptr) return filters_.find(*request.filter);
  const Result<EffectiveSubscription> subscription_for = members_.subscription_for(request);
  if (!subscription_for) return subscription_for.error();
  if (subscription_for->broadcasting && !group.may_broadcast) {
    return fail(Cause::forbidden,
                "group \"{0}\" may not broadcast. Use clustering, or run `keel group set {0} "
                "--broadcast true`.",
                request.group);
  }
  return subscription_for->selector;
}

/// A reader may be ahead of what this replica has, or knows to be committed. It then waits.
QueueOffset Puller::where_to_read(const PullRequest& request, GroupQueue reader,
                                  QueueBounds bounds) {
  if (!log_.is_open()) return std::max(request.offset, bounds.start);
  if (request.offset > bounds.end && request.offset <= messages_.stored_end(reader.queue)) {
    bounds.end = request.offset;
  }
  const auto own_id = [&] { return members_.broadcaster_id(request.session, request.group); };
  std::optional<QueueOffset> elsewhere = resetter_.redirect(reader, request.offset, bounds);
  if (!elsewhere) elsewhere = lost_tail_guard_.check(reader, own_id, request.offset, bounds);
  return elsewhere.value_or(std::clamp(request.offset, bounds.start, bounds.end));
}

Result<PullResult> Puller::pull(const PullRequest& request, MessageSink sink) {
  const Result<ReadAccess> access =
      catalog_.read_access(request.group, request.queue.topic, request.queue.id);
  if (!access) return access.error();
  const Result<SharedFilter> selector = filter_for(request, access->group.config);
  const GroupQueue reader = access->reader(request.queue.id);
  if (!selector) {
    const Cause cause = selector.error().cause;
    if (cause != Cause::no_subscription && cause != Cause::stale_subscription &&
        cause != Cause::forbidden) {
      traffic_.add({request.group, request.queue.topic, reader, {}, {}, {}, selector.error()});
    }
    return selector.error();
  }

  Traffic::Read done{request.group, request.queue.topic, reader, *selector};
  Result<PullResult> result = read(request, reader, *selector, [&](const Message& message) {
    done.amount.add(message);
    sink(message);
  });
  done.pulled_to = result ? result->next : request.offset;
  if (!result) done.outcome = result.error();
  if (!result || result->outcome == PullOutcome::fetching) done.amount = {};
  traffic_.add(done);
  return result;
}

Result<PullResult> Puller::read(const PullRequest& request, GroupQueue reader,
                                const SharedFilter& selector, MessageSink sink) {
  PullResult result{.wait_point = long_polls_.point(reader.queue)};
  result.bounds = messages_.bounds(reader.queue);
  const auto defer = [&](const WaitPoint& point) {
    return PullResult{PullOutcome::fetching, request.offset, result.bounds, point};
  };
  const auto compiling = scanner_.await_compiled(selector, request.may_defer);
  if (!compiling) return compiling.error();
  if (*compiling) return defer(**compiling);

  result.next = where_to_read(request, reader, result.bounds);
  if (result.next != request.offset) result.outcome = PullOutcome::moved;
  if (result.next != request.offset || result.next >= result.bounds.end) return result;

  ReadBudget budget = ReadBudget::for_reply(request.max_messages, request.max_bytes);
  const Result<ScanResult> scanned = scanner_.scan(
      {reader, request.offset, selector, request.may_defer}, budget, [&](const Message& message) {
        const bool fits = budget.take(message);
        if (fits) sink(message);
        return fits;
      });
  if (!scanned && scanned.error().cause == Cause::not_found) {
    // Retention has just passed the offset.
    result.bounds = messages_.bounds(reader.queue);
    result.next = result.bounds.start;
    result.outcome = PullOutcome::moved;
    return result;
  }
  if (!scanned) return scanned.error();
  if (scanned->deferred && scanned->next == request.offset) return defer(*scanned->deferred);

  result.next = scanned->next;
  result.bounds.end = std::max(result.bounds.end, result.next);
  result.outcome = budget.reply_is_empty ? PullOutcome::no_match : PullOutcome::found;
  return result;
}

}  // namespace keel::broker
