#include "broker/pop/popper.hpp"

#include <keel/names.hpp>
#include <thread>

#include "broker/catalog/config_checks.hpp"
#include "broker/pop/lease_keeper.hpp"
#include "broker/pop/pop_round.hpp"
#include "broker/state/errors.hpp"
#include "common/lite_rules.hpp"
#include "common/system_topics.hpp"

namespace keel::broker {

Popper::Popper(BrokerLog& log, const MessageReader& messages, CatalogManager& catalog,
               Filters& filters, PopFilters& pop_filters, const Members& members,
               const StartRule& start_rule, Retries& retries, LongPolls& long_polls,
               Scanner& scanner, LiteInboxes& lite_inboxes, Traffic& traffic,
               const MemoryBudget& memory, Host host)
    : log_(log),
      messages_(messages),
      catalog_(catalog),
      filters_(filters),
      pop_filters_(pop_filters),
      members_(members),
      start_rule_(start_rule),
      retries_(retries),
      long_polls_(long_polls),
      scanner_(scanner),
      lite_inboxes_(lite_inboxes),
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
      catalog_.read_access(request.group, request.queue.topic, takes_any ? 0 : request.queue.id,
                           !request.client_id.empty());
  if (!access) return access.error();
  if (!log_.is_open()) return Commits::not_leading();
  if (!lite_parent(access->group.config).empty()) return try_lite_pop(request, *access, sink);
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
  const Result<FiltersInUse> in_use = join(request, *access);
  if (!in_use) {
    done.outcome = in_use.error();
    traffic_.add(done);
    return in_use.error();
  }

  const LongPolls::Subject subject = whole_topic(access->topic);
  std::optional<BusyQueues::Claims> claims{std::in_place, busy_queues_};
  PopRound round =
      new_round(request, *access, *in_use, *filter, *claims,
                long_polls_.point(subject, access->group.id, in_use->own_slot, request.queue.id));
  round.retry_queues = retry_queues_for(request);

  // Multiplying scatters the count, so that groups which pop in step do not always start alike.
  const auto scattered = static_cast<std::int32_t>(pops_++ * 2'654'435'761U >> 8);
  const bool by_priority =
      takes_any && access->has_priorities && request.order == Order::none &&
      (scattered >> 12) % 100 < priority_factor(access->group.config).value_or(100);
  const std::int32_t first = takes_any ? scattered % access->queues : request.queue.id;
  round.run(access->topic, access->queues, by_priority ? access->queues - 1 : first, by_priority);

  const Result<std::optional<TimeMs>> taken_at =
      request.only_looks ? std::optional<TimeMs>{0} : store(request, round.plan);
  claims.reset();
  if (!taken_at) return taken_at.error();
  if (!*taken_at) return PopResult{.wait_point = LongPolls::no_wait(), .is_deferred = true};

  // The next waiter takes what is left, or learns when the new leases run out.
  const bool concerns_others =
      !request.only_looks && in_use->has_others() && !round.plan.changes.empty();
  if (round.delivered > 0 || round.left_some || concerns_others)
    long_polls_.pass_turn(subject, access->group.id);
  return answer(round, *access, **taken_at, sink);
}

Result<PopResult> Popper::try_lite_pop(PopRequest request, const ReadAccess& access,
                                       MessageSink sink) {
  // Other pops of a wildcard group may be busy with some of them.
  constexpr std::size_t spare_candidates = 4;
  if (filters_.bind(request.group, request.queue.topic, {}))
    return filter_on_lite_group(request.group);
  const Status begun =
      start_rule_.begin({request.queue.topic, request.group}, access.group.config.start,
                        access.reader(access.queues - 1), /*is_lite=*/true);
  if (!begun) return begun.error();
  const bool takes_one = std::exchange(request.order, Order::by_queue) == Order::one_message_group;
  request.from_first = false;
  const std::size_t wanted = takes_one ? 1 : std::clamp(request.max_messages, 1, 32);
  const LiteInboxes::Turn turn =
      lite_inboxes_.next_turn(access, request.client_id, wanted + spare_candidates);

  const FiltersInUse in_use = FiltersInUse::none(topic_reader(access.reader(0)));
  const SharedFilter no_filter;
  std::optional<BusyQueues::Claims> claims{std::in_place, busy_queues_};
  PopRound round = new_round(request, access, in_use, no_filter, *claims, turn.wait_point);
  round.run_lite(turn.queues, takes_one);
  const Result<std::optional<TimeMs>> taken_at = store(request, round.plan);
  claims.reset();
  if (!taken_at) return taken_at.error();
  if (!*taken_at) return PopResult{.wait_point = LongPolls::no_wait(), .is_deferred = true};

  round.alarm = turn.wait_point.alarm;
  if (round.delivered > 0) {
    long_polls_.pass_turn(turn.wait_point.subject, access.group.id);
  } else if (!round.deferred && (turn.is_incomplete || !round.plan.changes.empty())) {
    round.deferred = LongPolls::no_wait();
  } else if (!round.deferred && !turn.queues.empty()) {
    round.alarm = lite_inboxes_.postpone(access, request.client_id, turn.queues);
  }
  return answer(round, access, **taken_at, sink);
}

PopRound Popper::new_round(const PopRequest& request, const ReadAccess& access,
                           const FiltersInUse& in_use, const SharedFilter& filter,
                           BusyQueues::Claims& claims, const WaitPoint& place_in_line) {
  const FilterJudge judge{in_use, filter, filters_, messages_, scanner_, request.may_defer};
  return {request,  access.group, in_use, judge,         log_,           messages_,
          scanner_, start_rule_,  claims, place_in_line, host_.now_ms(), max_lease_bytes_};
}

Result<PopResult> Popper::answer(const PopRound& round, const ReadAccess& access, TimeMs taken_at,
                                 MessageSink sink) {
  const PopRequest& request = round.request;
  Traffic::Read done{request.group, request.queue.topic, access.reader(0), round.judge.own};
  round.plan.reply.for_each([&](const Message& message) {
    done.amount.add(message);
    sink(message);
    return true;
  });
  done.outcome = round.fault;
  if (!request.only_looks) count(done, access, round.redelivered);
  if (round.delivered == 0 && !round.fault) return round.fault.error();

  PopResult result{
      .delivered = round.delivered,
      .taken_at = taken_at,
      .backlog = round.backlog,
      .wait_point = round.place_in_line,
      .is_deferred = round.delivered == 0 && round.deferred,
      .has_more = round.left_some || (request.only_looks && !round.plan.changes.empty())};
  if (result.delivered == 0 && round.deferred) result.wait_point = *round.deferred;
  if (result.wait_point.subject == round.place_in_line.subject)
    result.wait_point.alarm = round.alarm;
  return result;
}

void Popper::count(const Traffic::Read& done, const ReadAccess& access, std::int64_t redelivered) {
  traffic_.add(done);
  if (redelivered > 0)
    traffic_.events.add({Event::popped_again, access.topic, access.group.id}, 0, redelivered);
}

Result<FiltersInUse> Popper::join(const PopRequest& request, const ReadAccess& access) {
  if (request.only_looks && request.filter == nullptr) {
    return FiltersInUse::none(topic_reader(access.reader(0)));
  }
  const Status begun =
      start_rule_.begin({request.queue.topic, request.group}, access.group.config.start,
                        access.reader(access.queues - 1));
  if (!begun) return begun.error();
  return pop_filters_.use(request, access.reader(0));
}

RetryQueues Popper::retry_queues_for(const PopRequest& request) const {
  if (group_of_topic(request.queue.topic)) return {};
  const std::string name = retry_topic(request.group);
  RetryQueues queues;
  if (const auto state = log_.read(); const Topic* topic = state->topics.find(name)) {
    if ((topic->config.permissions & permission::read) != 0) {
      queues = {topic->id, topic->config.read_queues};
    }
  }
  // Most retry topics are empty, and then cost a pop nothing more.
  for (; queues.count > 0; --queues.count) {
    const QueueBounds last = messages_.bounds(queue_key(queues.topic, queues.count - 1));
    if (last.start < last.end) break;
  }
  queues.is_pulled = queues.count > 0 && !members_.subscribers(request.group, name).empty();
  return queues;
}

Result<GroupConfig> Popper::provide_group(std::string_view group, std::string_view topic,
                                          std::optional<bool> is_fifo) {
  if (std::optional<GroupConfig> known = catalog_.find_group(group)) return std::move(*known);
  const TopicConfig read = catalog_.find_topic(topic).value_or(TopicConfig{});
  const Result<Group> created = catalog_.use_group(
      group, !is_fifo && is_lite_parent(read)
                 ? new_lite_group(topic)
                 : GroupConfig{.ordered = is_fifo.value_or(is_fifo_topic(read))});
  if (!created) return created.error();
  return created->config;
}

Result<std::optional<TimeMs>> Popper::store(const PopRequest& request, PopPlan& plan) {
  LeaseEdits edits;
  if (plan.starts_afresh) name_before_fresh_start_.store(latest_name_.load());
  std::optional<TimeMs> taken_at =
      plan.start_leases(log_.clock(), request.invisible_ms, name_before_fresh_start_.load(), edits);
  if (plan.cursors.empty()) return taken_at;
  if (!plan.changes.empty())
    latest_name_.store(std::max(*taken_at, lease_name(*taken_at, latest_name_.load()) - 1));

  const Status written = log_.write([&](Writer& writer) -> Status {
    if (!plan.still_holds(writer)) {
      taken_at.reset();
      return {};
    }
    for (EncodedMessage& dead_letter : plan.dead_letters) {
      if (Status staged = retries_.stage_dead_letter(writer, dead_letter); !staged) return staged;
    }
    plan.stage_passages(writer);
    plan.stage_cursors(writer);
    edits.stage(writer);
    return {};
  });
  if (!written) return written.error();
  return taken_at;
}

}  // namespace keel::broker
