#include "broker/consume/puller.hpp"

#include <algorithm>

#include "broker/consume/redirects.hpp"
#include "broker/log/passages.hpp"
#include "broker/state/errors.hpp"

namespace keel::broker {

Puller::Puller(BrokerLog& log, CatalogManager& catalog, const Members& members, Filters& filters,
               const MessageReader& messages, const LongPolls& long_polls, Scanner& scanner,
               KnownReaders& known_readers, Traffic& traffic)
    : log_(log),
      catalog_(catalog),
      members_(members),
      filters_(filters),
      messages_(messages),
      long_polls_(long_polls),
      scanner_(scanner),
      known_readers_(known_readers),
      traffic_(traffic) {}

Result<EffectiveSubscription> Puller::subscription_for(const PullRequest& request,
                                                       const GroupConfig& group) {
  if (request.filter != nullptr) {
    const auto bound = filters_.bind(request.group, request.queue.topic, *request.filter);
    Result<SharedFilter> selector = filters_.find(bound ? *bound : *request.filter);
    if (!selector) return selector.error();
    return EffectiveSubscription{std::move(*selector)};
  }
  Result<EffectiveSubscription> subscription = members_.subscription_for(request);
  if (subscription && subscription->broadcasting && !group.may_broadcast) {
    return fail(Cause::forbidden,
                "group \"{0}\" may not broadcast. Use clustering, or run `keel group set {0} "
                "--broadcast true`.",
                request.group);
  }
  if (!subscription || !subscription->is_left_to_client) return subscription;
  // The client applies only its own filter.
  if (const auto bound = filters_.bind(request.group, request.queue.topic, {})) {
    Result<SharedFilter> selector = filters_.find(*bound);
    if (!selector) return selector.error();
    subscription->selector = std::move(*selector);
  }
  return subscription;
}

Puller::Reader Puller::identify(const PullRequest& request, GroupQueue reader,
                                const IpEndpoint& connection) {
  Reader holder{{reader, members_.broadcaster_id(request.session, request.group)}};
  if (request.group == tools_group) {
    // Tools have nothing to do with each other, and keep no offsets from one run to the next.
    holder.client_id = connection_name(connection);
    if (!known_readers_.is_suspect(connection, reader.queue)) return holder;
  }
  const ReaderNameView name{request.queue.topic, request.group, holder.client_id};
  if (!known_readers_.enter(name, reader, &connection)) {
    holder.unstored = known_readers_.unstored_redirect(name, reader, connection);
  }
  return holder;
}

/// A reader may be ahead of what this replica has, or knows to be committed. It then waits.
QueueOffset Puller::where_to_read(const Reader& reader, QueueOffset wanted, QueueBounds bounds) {
  if (!log_.is_open()) return std::max(wanted, bounds.start);
  const OffsetHolder& holder = reader;
  if (wanted > bounds.end && wanted <= messages_.stored_end(holder.reader.queue)) {
    bounds.end = wanted;
  }
  const QueueOffset nearest = std::clamp(wanted, bounds.start, bounds.end);
  const std::optional<Redirect> redirect =
      reader.unstored ? reader.unstored : find_redirect(*log_.read(), holder);
  if (!redirect) return nearest;
  const std::optional<QueueOffset> target = detour(*redirect, wanted, bounds);
  if (target && !has_followed(holder, *redirect)) return *target;

  const std::optional<Redirect> changed = after_pull(*redirect, wanted);
  if (changed == redirect || nearest != wanted) return nearest;
  const Status stored = log_.write([&](Writer& writer) {
    if (find_redirect(writer.state(), holder) == redirect) stage_redirect(writer, holder, changed);
    return Status{};
  });
  const std::scoped_lock lock{mutex_};
  if (stored && !reader.unstored) {
    followed_unstored_.erase(holder);
  } else {
    followed_unstored_[holder] = *redirect;
  }
  return nearest;
}

bool Puller::has_followed(const OffsetHolder& holder, const Redirect& redirect) {
  const std::scoped_lock lock{mutex_};
  const auto found = followed_unstored_.find(holder);
  return found != followed_unstored_.end() && found->second == redirect;
}

/// It writes only when the group starts, changes its filter or jumps.
void Puller::record_passage(const PullRequest& request, GroupQueue reader,
                            const SharedFilter& selector, QueueOffset end) {
  std::span<const FilterExpression> filters;
  if (selector) filters = {&selector->source(), 1};
  const std::optional<Traffic::LastPull> last = traffic_.last_pull(reader);
  const bool continues = last && last->session == request.session && request.session != 0;

  QueueOffset skipped_from = request.offset;
  const bool is_first_of_epoch = !last || !last->furthest;
  {
    const auto state = log_.read();
    const QueueOffset next = state->offsets.get(reader);
    if (last && last->furthest) {
      skipped_from = std::max(continues ? last->next : *last->furthest, next);
    } else if (state->histories.find(reader) != nullptr) {
      skipped_from = state->next_offset(reader).value_or(skipped_from);
    }
    if (request.offset < next) {
      // It looks at messages that the group has passed, which matters only if it had not read them.
      const OffsetHistory* history = state->histories.find(reader);
      if (end == request.offset || history == nullptr ||
          history->at(request.offset).reason == Passage::Reason::read) {
        return;
      }
    } else {
      end = OffsetHistory::no_end;
      if (skipped_from >= request.offset &&
          is_reading_recorded(*state, reader, request.offset, filters)) {
        return;
      }
    }
  }
  // If this fails, the next pull tries again.
  std::ignore = log_.write([&](Writer& writer) {
    if (!writer.state().has(reader)) return Status{};
    stage_reading(writer, reader, {skipped_from, request.offset, end, {}, is_first_of_epoch},
                  stage_filters(writer, reader, filters));
    return Status{};
  });
}

/// Otherwise the first pull with a known filter would pass for the group's start.
void Puller::record_start(GroupQueue reader, QueueOffset first) {
  if (log_.read()->histories.find(reader) != nullptr) return;
  std::ignore = log_.write([&](Writer& writer) {
    if (writer.state().has(reader) && writer.state().histories.find(reader) == nullptr)
      stage_reading(writer, reader, {first, first}, {Passage::Reason::unrecorded});
    return Status{};
  });
}

Result<PullResult> Puller::pull(const PullRequest& request, MessageSink sink,
                                const IpEndpoint& connection) {
  const Result<ReadAccess> access =
      catalog_.read_access(request.group, request.queue.topic, request.queue.id);
  if (!access) return access.error();
  const auto subscription = subscription_for(request, access->group.config);
  const GroupQueue reader = access->reader(request.queue.id);
  if (!subscription) {
    const Cause cause = subscription.error().cause;
    if (cause != Cause::no_subscription && cause != Cause::stale_subscription &&
        cause != Cause::forbidden) {
      traffic_.add({request.group, request.queue.topic, reader, {}, {}, {}, subscription.error()});
    }
    return subscription.error();
  }
  const Reader holder = identify(request, reader, connection);

  const SharedFilter& selector = subscription->selector;
  Traffic::Read done{request.group, request.queue.topic, reader, selector};
  Result<PullResult> result = read(request, holder, selector, [&](const Message& message) {
    done.amount.add(message);
    sink(message);
  });
  done.session = request.session;
  done.pulled_to = result ? result->next : request.offset;
  if (result && result->outcome != PullOutcome::moved) done.pulled_from = request.offset;
  if (!result) done.outcome = result.error();
  if (!result || result->outcome == PullOutcome::fetching) done.amount = {};
  if (done.pulled_from && holder.client_id.empty() && log_.is_open()) {
    subscription->is_left_to_client ? record_start(reader, request.offset)
                                    : record_passage(request, reader, selector, result->next);
  }
  traffic_.add(done);
  if (result) result->topic_id = topic_of(reader.queue);
  return result;
}

Result<PullResult> Puller::read(const PullRequest& request, const Reader& holder,
                                const SharedFilter& selector, MessageSink sink) {
  const GroupQueue reader = holder.reader;
  PullResult result{.wait_point = long_polls_.point(reader.queue)};
  result.bounds = messages_.bounds(reader.queue);
  const auto defer = [&](const WaitPoint& point) {
    return PullResult{PullOutcome::fetching, request.offset, result.bounds, point};
  };
  const auto compiling = scanner_.await_compiled(selector, request.may_defer);
  if (!compiling) return compiling.error();
  if (*compiling) return defer(**compiling);

  result.next = where_to_read(holder, request.offset, result.bounds);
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
