#include "broker/pop/pop_round.hpp"

#include <algorithm>
#include <tuple>

#include "broker/state/attempts.hpp"
#include "broker/state/errors.hpp"

namespace keel::broker {
namespace {

/// How far a queue is read ahead of its blocked keys.
constexpr std::size_t max_passed_over = 1'024;
/// How many new messages of a queue one pop shows to all of its group's filters.
constexpr std::int32_t max_judged = 1'024;

}  // namespace

void PopRound::run(TopicId topic, std::int32_t queues, std::int32_t first, bool descends) {
  const std::int32_t steps = retry_queues.count + (request.queue.id == any_queue ? queues : 1);
  const auto reader_at = [&](std::int32_t step) {
    if (step < retry_queues.count) return GroupQueue{group.id, queue_key(retry_queues.topic, step)};
    const std::int32_t distance = step - retry_queues.count;
    return GroupQueue{
        group.id, queue_key(topic, (first + (descends ? queues - distance : distance)) % queues)};
  };
  for (std::int32_t step = 0; step < steps && attempt() != 0; ++step) repeat(reader_at(step));
  // Whatever else it gave this attempt now, the lost messages would not come again in time.
  const bool is_repeat = delivered > 0 || deferred || !plan.cursors.empty();
  for (std::int32_t step = 0; step < steps && !is_repeat; ++step) serve(reader_at(step));
  if (is_ordered()) plan.link_deliveries(request.order);
}

void PopRound::run_lite(std::span<const QueueKey> queues, bool takes_one) {
  for (const QueueKey queue : queues) {
    if (budget.is_spent() || (takes_one && delivered > 0)) break;
    serve({group.id, queue});
  }
  plan.link_deliveries(request.order);
}

void PopRound::repeat(GroupQueue reader) {
  const auto held = LeaseSurvey::held_by(*log.read(), reader, attempt(), now);
  if (held.empty() || budget.is_spent() || !claim(reader)) return;
  const std::size_t changes = plan.changes.size();
  for (const LeasedOffset& leased : held) {
    if (budget.is_spent() || !fits_reply(leased.lease.order_key) ||
        filters.standing(leased.lease.verdicts, origin(reader)) != Standing::selected ||
        redeliver(reader, leased) == Outcome::waits) {
      break;
    }
  }
  if (plan.changes.size() == changes) return claims.release_last();
  const QueueOffset next = log.read()->offsets.get(reader);
  plan.cursors.push_back({reader, next, next, next, is_retry(reader)});
  left_some = true;
}

void PopRound::serve(GroupQueue reader) {
  const QueueBounds bounds = messages.bounds(reader.queue);
  if (is_retry(reader) && bounds.start == bounds.end) return;
  const std::int32_t wanted = budget.is_spent() ? 0 : budget.messages;
  LeaseSurvey survey = LeaseSurvey::take(
      *log.read(), {reader, request.order, now, bounds.start, wanted, filters, origin(reader)});
  const QueueOffset from = cursor(reader, survey, bounds);
  QueueOffset next = from;
  alarm = std::min(alarm, survey.alarm);

  const std::size_t changes = plan.changes.size();
  const bool is_blocked = survey.blocks_queue(request.order);
  const bool has_work =
      !budget.is_spent() && !is_blocked && (!survey.due.empty() || next < bounds.end);
  const bool may_change = !survey.is_being_swept && (!has_work || claim(reader));
  if (has_work && may_change) {
    // Retries go first. They cannot starve the rest, because each message has only so many.
    serve_due(reader, survey);
    survey.blocked.merge(survey.kept_keys);
    if (!budget.is_spent() && next < std::min(bounds.end, survey.new_below) &&
        may_take_new(reader, survey)) {
      next = serve_new(reader, next, survey);
    }
    if (request.order == Order::one_message_group && delivered > 0) budget.messages = 0;
  }
  // Pulls may be reading the retry topic, so a pop leaves its rows alone until it takes from it.
  const bool is_outdated = !is_retry(reader) && (survey.cursor != next || survey.has_reset_row);
  if (may_change && (is_outdated || plan.changes.size() > changes)) {
    plan.cursors.push_back({reader, survey.cursor, from, next, is_retry(reader)});
    plan.starts_afresh |= survey.is_fresh_start();
  } else if (may_change && has_work) {
    claims.release_last();
  }
  if (budget.is_spent() || (survey.has_more_due && plan.changes.size() > changes)) left_some = true;
  backlog += std::max<QueueOffset>(bounds.end - next, 0);
}

QueueOffset PopRound::cursor(GroupQueue reader, const LeaseSurvey& survey,
                             QueueBounds bounds) const {
  if (survey.cursor) {
    const bool is_ahead = *survey.cursor > bounds.end;
    return std::clamp(*survey.cursor, bounds.start,
                      is_ahead ? messages.stored_end(reader.queue) : bounds.end);
  }
  if (is_retry(reader)) return bounds.start;
  if (request.from_first && group.config.start == GroupStart::as_rocketmq) return bounds.start;
  return start_rule.choose(group.config.start, reader)
      .value_or(std::max(bounds.start, bounds.end - 1));
}

bool PopRound::claim(GroupQueue reader) {
  if (claims.claim(reader)) return true;
  // The other pop waits for nothing, so the queue is free again in a moment.
  if (!deferred) deferred = LongPolls::no_wait();
  return false;
}

bool PopRound::may_take_new(GroupQueue reader, const LeaseSurvey& survey) {
  if (survey.blocks_queue(request.order)) return false;
  if (is_retry(reader) && retry_queues.is_pulled) return false;
  // A survey that stopped early has not counted all the kept messages.
  if (survey.kept >= LeaseSurvey::max_kept || (survey.has_more_due && filters.has_others())) {
    return false;
  }
  // Consumers that acknowledge what they take are served even then.
  if (!survey.has_leases || log.read()->lease_bytes() <= max_lease_bytes) return true;
  fault = fail(Cause::limit_reached,
               "unacknowledged messages take all of their {} MiB, a quarter of the broker's memory "
               "budget. Acknowledge those of group \"{}\", or give the broker more memory.",
               max_lease_bytes >> 20, request.group);
  return false;
}

QueueOffset PopRound::serve_new(GroupQueue reader, QueueOffset from, LeaseSurvey& survey) {
  if (is_retry(reader) || (judge.own && filters.has_others())) {
    return serve_shared(reader, from, survey);
  }
  const auto max_scanned = std::min<std::size_t>(max_scanned_entries, survey.new_below - from);
  return take_new({reader, from, judge.own, request.may_defer, max_scanned}, survey, nullptr);
}

QueueOffset PopRound::serve_shared(GroupQueue reader, QueueOffset from, LeaseSurvey& survey) {
  const QueueOffset end = std::min(from + max_judged, survey.new_below);
  // Blocked and foreign messages take no place in the reply, however many the filter selects.
  const bool may_pass_selected = is_retry(reader) || !survey.blocked.empty();
  Judgements judgements;
  Judgement& own = judgements.by_slot.at(filters.own_slot);
  own = judge.by_own(reader, from, end, may_pass_selected ? max_judged : budget.messages);
  if (own.is_halted) {
    note_halt(own);
    return from;
  }
  if (!own.selects_all) judge.add_others(reader.queue, from, own.end, judgements);
  const auto max_scanned = static_cast<std::size_t>(own.end - from);
  return take_new({reader, from, nullptr, request.may_defer, max_scanned}, survey, &judgements);
}

void PopRound::note_halt(const Judgement& judgement) {
  if (!judgement.fault) fault = judgement.fault;
  if (!deferred) deferred = judgement.deferred;
  if (judgement.fault && !judgement.deferred) left_some = true;
}

Verdicts PopRound::verdicts_on(GroupQueue reader, const Message& message,
                               const Judgements* all) const {
  if (all == nullptr) return filters.of_selected(0);
  if (is_retry(reader) && origin_of(message) != request.queue.topic) {
    return {.origin = origin_hash(origin_of(message))};
  }
  Verdicts verdicts = all->verdicts_on(message.offset, filters.newest);
  verdicts.origin = origin(reader);
  return verdicts;
}

PopRound::Step PopRound::offer(GroupQueue reader, const Message& message, const Verdicts& verdicts,
                               LeaseSurvey& survey) {
  const LeasedMessage name{reader, message.offset};
  const auto ahead = std::ranges::lower_bound(survey.ahead, name.offset, {}, &LeasedOffset::offset);
  if (ahead != survey.ahead.end() && ahead->offset == name.offset) {
    plan.seen.push_back({name, ahead->lease});
    return Step::passed;
  }
  // A message of another topic is told by its name, since two names can have one hash.
  const bool is_foreign = is_retry(reader) && origin_of(message) != request.queue.topic;
  const Standing standing =
      is_foreign ? Standing::foreign : filters.standing(verdicts, origin(reader));
  if (standing == Standing::unwanted) {
    if (!is_retry(reader)) return Step::passed;
    // It gets a lease, and the next round, which comes at once, makes it a dead letter.
    if (!deferred) deferred = LongPolls::no_wait();
  }

  const OrderKey key = key_of(message);
  const OrderKey blocking_key = LeaseSurvey::key_in(request.order, key);
  if (standing != Standing::selected) {
    if (survey.kept++ >= LeaseSurvey::max_kept) return Step::held_up;
    if (is_ordered() && !is_foreign) survey.blocked.insert(blocking_key);
  } else if (survey.blocked.contains(blocking_key)) {
    if (survey.passed_over++ >= max_passed_over) return Step::held_up;
  } else if (fits_reply(key) && budget.take(message)) {
    deliver(reader, message, 1);
    return Step::passed;
  } else {
    return Step::does_not_fit;
  }
  plan.changes.push_back({name, Lease{.order_key = key, .verdicts = verdicts}});
  return Step::passed;
}

QueueOffset PopRound::take_new(const ScanRequest& scan, LeaseSurvey& survey,
                               const Judgements* judgements) {
  Step step = Step::passed;
  const auto take = [&](const Message& message) {
    step = offer(scan.reader, message, verdicts_on(scan.reader, message, judgements), survey);
    return step == Step::passed;
  };

  const std::size_t changes = plan.changes.size();
  const std::size_t reply_bytes = plan.reply.bytes();
  const std::tuple counts{delivered, first_key};
  const Result<ScanResult> scanned = scanner.scan(scan, budget, take);
  if (!scanned) {
    fault = scanned.error();
    return scan.from;
  }
  if (scanned->deferred) {
    plan.changes.resize(changes);
    plan.reply.truncate(reply_bytes);
    std::tie(delivered, first_key) = counts;
    // Only one of a group's pops can have those messages, so the others wait for their turn.
    // A retry queue is shared with the pops of other topics, which do not pass that turn on.
    const bool waits_in_line = scanned->joins_another && !is_retry(scan.reader);
    if (!deferred) deferred = waits_in_line ? place_in_line : scanned->deferred;
  } else if (step != Step::held_up && scanned->next < messages.bounds(scan.reader.queue).end) {
    left_some = true;
  }
  return scanned->next;
}

void PopRound::deliver(GroupQueue reader, Message message, std::int32_t deliveries) {
  const OrderKey key = key_of(message);
  if (delivered++ == 0) {
    first_key = key;
    // The messages of a topic tend to be alike, so this spares growing the buffer step by step.
    const std::size_t size = ReadBudget::size_of(message);
    plan.reply.reserve(size + std::min(size * budget.messages, budget.bytes));
  }
  if (deliveries > 1) ++redelivered;
  const Lease lease{.deliveries = deliveries,
                    .attempt = attempt(),
                    .order_key = key,
                    .verdicts = filters.of_selected(origin(reader))};
  plan.changes.push_back({{reader, message.offset}, lease, /*is_delivery=*/true});

  message.reconsume_times = add_attempts(message.reconsume_times, deliveries - 1);
  if (request.client_gives_up) {
    message.reconsume_times = std::min(message.reconsume_times, retries_when_client_gives_up - 1);
  }
  if (is_retry(reader)) {
    message.topic = request.queue.topic;
    message.queue_id = retry_queue_base + queue_id_of(reader.queue);
  }
  plan.reply.add(message);
}

OrderKey PopRound::key_of(const Message& message) const {
  return is_ordered() ? crc32(find_property(message.properties, property::message_group)) : 0;
}

bool PopRound::fits_reply(OrderKey key) const {
  return request.order != Order::one_message_group || first_key.value_or(key) == key;
}

std::uint32_t PopRound::attempt() const { return is_ordered() ? crc32(request.attempt_id) : 0; }

}  // namespace keel::broker
