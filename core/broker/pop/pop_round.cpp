#include "broker/pop/pop_round.hpp"

#include <algorithm>
#include <tuple>

#include "broker/deferred/retries.hpp"
#include "broker/state/attempts.hpp"
#include "broker/state/errors.hpp"

namespace keel::broker {
namespace {

/// How far a queue is read ahead of its blocked keys.
constexpr std::size_t max_passed_over = 1'024;

}  // namespace

void PopRound::run(TopicId topic, std::int32_t queues, std::int32_t first) {
  const std::int32_t steps = request.queue.id == any_queue ? queues : 1;
  const auto reader_at = [&](std::int32_t step) {
    return GroupQueue{group.id, queue_key(topic, (first + step) % queues)};
  };
  for (std::int32_t step = 0; step < steps && attempt() != 0; ++step) repeat(reader_at(step));
  // Whatever else it gave this attempt now, the lost messages would not come again in time.
  if (delivered > 0 || deferred || !plan.cursors.empty()) return;
  for (std::int32_t step = 0; step < steps; ++step) serve(reader_at(step));
}

void PopRound::repeat(GroupQueue reader) {
  const auto held = LeaseSurvey::held_by(*log.read(), reader, attempt(), now);
  if (held.empty() || budget.is_spent() || !claim(reader)) return;
  const std::size_t changes = plan.changes.size();
  for (const LeasedOffset& leased : held) {
    if (budget.is_spent() || !fits_reply(leased.lease.order_key) || !redeliver(reader, leased)) {
      break;
    }
  }
  if (plan.changes.size() == changes) return claims.release_last();
  const QueueOffset next = log.read()->offsets.get(reader);
  plan.cursors.push_back({reader, next, next});
  left_some = true;
}

void PopRound::serve(GroupQueue reader) {
  const QueueBounds bounds = messages.bounds(reader.queue);
  LeaseSurvey survey = LeaseSurvey::take(*log.read(), {reader, request.order, now, bounds.start,
                                                       budget.is_spent() ? 0 : budget.messages});
  QueueOffset next = cursor(reader, survey, bounds);
  alarm = std::min(alarm, survey.alarm);

  const std::size_t changes = plan.changes.size();
  const bool is_blocked = request.order == Order::by_queue && !survey.blocked.empty();
  const bool has_work =
      !budget.is_spent() && !is_blocked && (!survey.due.empty() || next < bounds.end);
  const bool may_change = !survey.is_being_swept && (!has_work || claim(reader));
  if (has_work && may_change) {
    // Retries go first. They cannot starve the rest, because each message has only so many.
    serve_due(reader, survey);
    if (!budget.is_spent() && next < std::min(bounds.end, survey.new_below) &&
        may_take_new(survey)) {
      next = serve_new(reader, next, survey);
    }
    if (request.order == Order::one_message_group && delivered > 0) budget.messages = 0;
  }
  if (may_change &&
      (survey.cursor != next || survey.has_reset_row || plan.changes.size() > changes)) {
    plan.cursors.push_back({reader, survey.cursor, next});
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
  if (request.from_first && group.config.start == GroupStart::as_rocketmq) return bounds.start;
  return start_rule.choose(group.config.start, reader.queue)
      .value_or(std::max(bounds.start, bounds.end - 1));
}

bool PopRound::claim(GroupQueue reader) {
  if (claims.claim(reader)) return true;
  // The other pop waits for nothing, so the queue is free again in a moment.
  if (!deferred) deferred = LongPolls::no_wait();
  return false;
}

void PopRound::serve_due(GroupQueue reader, LeaseSurvey& survey) {
  for (const LeasedOffset& leased : survey.due) {
    if (budget.is_spent()) return;
    const OrderKey key = LeaseSurvey::key_in(request.order, leased.lease.order_key);
    if (survey.blocked.contains(key)) continue;
    const bool was_deferred = deferred.has_value();
    if (fits_reply(key) && redeliver(reader, leased)) continue;
    if (is_ordered()) survey.blocked.insert(key);
    if (!was_deferred && deferred) {
      // The rest are likely to be on the disk too, and a new message must not overtake them.
      survey.new_below = 0;
      return;
    }
  }
}

/// Returns false if the message still waits.
bool PopRound::redeliver(GroupQueue reader, const LeasedOffset& leased) {
  const Lease& lease = leased.lease;
  const LeasedMessage name{reader, leased.offset};
  // Only an attempt whose reply was lost gets a message early, and that is no new delivery.
  const bool is_repeat = lease.visible_at > now;
  bool is_delivered = false;
  const auto take = [&](Message message) {
    // A dead letter that a full disk refuses would fail the whole pop, so it is retried instead.
    if (!is_repeat && lease.deliveries > group.config.max_retries &&
        log.has_room_for(dead_letter_bytes + message.body.size())) {
      message.reconsume_times = add_attempts(message.reconsume_times, lease.deliveries);
      plan.dead_letters.push_back(Retries::encode_dead_letter(request.group, message));
      dead_letter_bytes += plan.dead_letters.back().size();
      return true;
    }
    is_delivered = budget.take(message);
    if (is_delivered) deliver(reader, message, lease.deliveries + (is_repeat ? 0 : 1));
    return is_delivered;
  };
  const Result<ScanResult> read =
      scanner.scan({reader, leased.offset, nullptr, request.may_defer, 1}, budget, take);

  // A message that retention or a repair has removed needs no lease any more.
  const bool is_settled =
      read ? read->next > leased.offset : read.error().cause == Cause::not_found;
  if (!is_settled) {
    if (!read) fault = read.error();
    if (read && !deferred) deferred = read->deferred;
    return false;
  }
  plan.seen.push_back({name, lease});
  if (!is_delivered) plan.changes.push_back({name});
  return true;
}

bool PopRound::may_take_new(const LeaseSurvey& survey) {
  if (request.order == Order::by_queue && !survey.blocked.empty()) return false;
  // Consumers that acknowledge what they take are served even then.
  if (!survey.has_leases || log.read()->lease_bytes() <= max_lease_bytes) return true;
  fault = fail(Cause::limit_reached,
               "unacknowledged messages take all of their {} MiB, a quarter of the broker's memory "
               "budget. Acknowledge those of group \"{}\", or give the broker more memory.",
               max_lease_bytes >> 20, request.group);
  return false;
}

QueueOffset PopRound::serve_new(GroupQueue reader, QueueOffset from, LeaseSurvey& survey) {
  bool is_held_up = false;
  const auto take = [&](const Message& message) {
    const LeasedMessage name{reader, message.offset};
    const auto ahead =
        std::ranges::lower_bound(survey.ahead, name.offset, {}, &LeasedOffset::offset);
    if (ahead != survey.ahead.end() && ahead->offset == name.offset) {
      plan.seen.push_back({name, ahead->lease});
      return true;
    }
    const OrderKey key = key_of(message);
    if (survey.blocked.contains(LeaseSurvey::key_in(request.order, key))) {
      is_held_up = survey.passed_over++ >= max_passed_over;
      if (!is_held_up) plan.changes.push_back({name, Lease{.order_key = key}});
      return !is_held_up;
    }
    if (!fits_reply(key) || !budget.take(message)) return false;
    deliver(reader, message, 1);
    return true;
  };

  const std::size_t changes = plan.changes.size();
  const std::size_t reply_bytes = plan.reply.bytes();
  const std::tuple counts{delivered, first_key};
  const auto max_scanned = std::min<std::size_t>(max_scanned_entries, survey.new_below - from);
  const Result<ScanResult> scanned =
      scanner.scan({reader, from, filter, request.may_defer, max_scanned}, budget, take);
  if (!scanned) {
    fault = scanned.error();
    return from;
  }
  if (scanned->deferred) {
    plan.changes.resize(changes);
    plan.reply.truncate(reply_bytes);
    std::tie(delivered, first_key) = counts;
    // Only one of a group's pops can have those messages, so the others wait for their turn.
    if (!deferred) deferred = scanned->joins_another ? place_in_line : scanned->deferred;
  } else if (!is_held_up && scanned->next < messages.bounds(reader.queue).end) {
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
  plan.changes.push_back({{reader, message.offset},
                          Lease{.deliveries = deliveries, .attempt = attempt(), .order_key = key}});
  message.reconsume_times = add_attempts(message.reconsume_times, deliveries - 1);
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
