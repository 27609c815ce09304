#include "broker/pop/pop_round.hpp"

#include <algorithm>
#include <utility>

#include "broker/log/leases.hpp"
#include "broker/state/attempts.hpp"

namespace keel::broker {
namespace {

/// How far a queue is read ahead of its blocked lanes.
constexpr std::size_t max_passed_over = 1'024;

OrderKey order_key_of_message(const Message& message) {
  return crc32(find_property(message.properties, property::message_group));
}

}  // namespace

void PopRound::run(TopicId topic, std::int32_t queues, std::int32_t first) {
  const std::int32_t steps = request.queue.id == any_queue ? queues : 1;
  const auto queue_at = [&](std::int32_t step) {
    return queue_key(topic, (first + step) % queues);
  };
  for (std::int32_t step = 0; step < steps; ++step) repeat(queue_at(step));
  if (delivered > 0) return;
  for (std::int32_t step = 0; step < steps; ++step) serve(queue_at(step));
}

void PopRound::repeat(QueueKey queue) {
  if (attempt() == 0) return;
  for (const auto& [leased, lease] : leases_of(writer.state(), {group.id, queue})) {
    if (lease.attempt != attempt() || lease.visible_at <= writer.now()) continue;
    if (budget.is_spent() || !fits_reply(order_key_of(lease)) || !redeliver(leased, lease)) return;
  }
}

void PopRound::serve(QueueKey queue) {
  const GroupQueue reader{group.id, queue};
  const QueueBounds bounds = messages.bounds(queue);
  QueueOffset next = cursor(reader, bounds);

  if (!budget.is_spent()) {
    // Retries go first. They cannot starve the rest, because each message has only so many.
    Outstanding outstanding = is_ordered() ? survey_lanes(reader) : survey_unordered(reader);
    serve_due(reader, outstanding);
    const bool is_blocked = request.order == Order::by_queue && !outstanding.blocked.empty();
    if (!is_blocked && !budget.is_spent() && next < bounds.end) {
      next = serve_new(reader, next, outstanding);
    }
    if (request.order == Order::one_message_group && delivered > 0) budget.messages = 0;
  }
  if (budget.is_spent()) left_some = true;

  const QueueOffset* stored = writer.state().offsets.find(reader);
  if (stored == nullptr || *stored != next) writer.put(writer.state().offsets, reader, next);
  backlog += std::max<QueueOffset>(bounds.end - next, 0);
}

QueueOffset PopRound::cursor(GroupQueue reader, QueueBounds bounds) {
  const State& state = writer.state();
  // The cursor is the broker's own, so a reset has been followed already.
  if (state.resets.find(reader) != nullptr) writer.erase(state.resets, reader);
  if (const QueueOffset* next = state.offsets.find(reader)) {
    return std::clamp(*next, bounds.start,
                      *next > bounds.end ? messages.stored_end(reader.queue) : bounds.end);
  }
  if (request.from_first && group.config.start == GroupStart::as_rocketmq) return bounds.start;
  return start_rule.choose(group.config.start, reader.queue)
      .value_or(std::max(bounds.start, bounds.end - 1));
}

PopRound::Outstanding PopRound::survey_unordered(GroupQueue reader) {
  Outstanding found;
  const QueueOffset start = messages.bounds(reader.queue).start;
  std::size_t expired = 0;
  for (const auto& [end, listed] : lease_ends_of(writer.state(), reader)) {
    if (end.visible_at > writer.now()) {
      alarm = std::min(alarm, end.visible_at);
      break;
    }
    if (std::cmp_equal(found.due.size() - expired, budget.messages) || expired == max_passed_over) {
      left_some = true;
      break;
    }
    // One that retention has deleted takes no place in the reply.
    if (end.offset < start) ++expired;
    found.due.push_back(end.offset);
  }
  std::ranges::sort(found.due);
  return found;
}

PopRound::Outstanding PopRound::survey_lanes(GroupQueue reader) {
  Outstanding found;
  for (const auto& [leased, lease] : leases_of(writer.state(), reader)) {
    if (lease.deliveries == 0) ++found.passed_over;
    if (lease.visible_at <= writer.now()) {
      found.due.push_back(leased.offset);
    } else {
      found.blocked.insert(order_key_of(lease));
      alarm = std::min(alarm, lease.visible_at);
    }
  }
  return found;
}

void PopRound::serve_due(GroupQueue reader, Outstanding& outstanding) {
  for (const QueueOffset offset : outstanding.due) {
    if (budget.is_spent()) return;
    const LeasedMessage leased{reader, offset};
    const Lease lease = writer.state().leases.get(leased);
    if (outstanding.blocked.contains(order_key_of(lease))) continue;
    const bool is_settled = fits_reply(order_key_of(lease)) && redeliver(leased, lease);
    if (!is_settled && is_ordered()) outstanding.blocked.insert(order_key_of(lease));
  }
}

/// False if the message still waits.
bool PopRound::redeliver(const LeasedMessage& leased, const Lease& lease) {
  // Only an attempt whose reply was lost gets a message early, and that is no new delivery.
  const bool is_repeat = lease.visible_at > writer.now();
  Status outcome;
  bool has_room = true;
  const Status read = messages.read_one(leased.reader.queue, leased.offset, [&](Message message) {
    // A dead letter that a full disk refuses would fail the whole pop, so it is retried instead.
    if (!is_repeat && lease.deliveries > group.config.max_retries &&
        writer.has_room_for(message.body.size())) {
      message.reconsume_times = add_attempts(message.reconsume_times, lease.deliveries);
      budget.examine(message);
      outcome = retries.dead_letter(writer, request.group, message);
      if (outcome) end_lease(writer, leased, lease);
      return;
    }
    has_room = budget.take(message);
    if (!has_room) return;
    end_lease(writer, leased, lease);
    deliver(leased.reader, message, lease.deliveries + (is_repeat ? 0 : 1));
  });

  if (!read && read.error().cause == Cause::not_found) {
    end_lease(writer, leased, lease);  // Retention has deleted it.
    return true;
  }
  if (!read || !outcome) fault = read ? outcome : read;
  return read && outcome && has_room;
}

QueueOffset PopRound::serve_new(GroupQueue reader, QueueOffset from, Outstanding& outstanding) {
  bool is_held_up = false;
  const auto take = [&](const Message& message) {
    const LeasedMessage leased{reader, message.offset};
    // There is a lease only if a commit has moved the cursor back over it.
    if (writer.state().leases.find(leased) != nullptr) return true;
    const Lease waiting{.order_key = is_ordered() ? order_key_of_message(message) : 0};
    if (outstanding.blocked.contains(order_key_of(waiting))) {
      is_held_up = outstanding.passed_over++ >= max_passed_over;
      if (!is_held_up) start_lease(writer, leased, waiting);
      return !is_held_up;
    }
    if (!fits_reply(order_key_of(waiting)) || !budget.take(message)) return false;
    deliver(reader, message, 1);
    return true;
  };
  const Result<QueueOffset> next = scan(messages, reader.queue, from, selector, budget, take);
  if (!next) {
    fault = next.error();
    return from;
  }
  if (budget.needs_disk && !cold) cold = {reader.queue, from};
  if (!is_held_up && *next < messages.bounds(reader.queue).end) left_some = true;
  return *next;
}

void PopRound::deliver(GroupQueue reader, Message message, std::int32_t deliveries) {
  const OrderKey order_key = is_ordered() ? order_key_of_message(message) : 0;
  first_order_key = first_order_key.value_or(order_key);
  // A lease lasts at least a millisecond, so the next one is taken later and cannot pass for it.
  start_lease(writer, {reader, message.offset},
              {.taken_at = writer.now(),
               .visible_at = writer.now() + std::max<std::int64_t>(request.invisible_ms, 1),
               .deliveries = deliveries,
               .attempt = attempt(),
               .order_key = order_key});
  message.reconsume_times = add_attempts(message.reconsume_times, deliveries - 1);
  sink(message);
  ++delivered;
}

bool PopRound::fits_reply(OrderKey order_key) const {
  return request.order != Order::one_message_group ||
         first_order_key.value_or(order_key) == order_key;
}

OrderKey PopRound::order_key_of(const Lease& lease) const {
  return request.order == Order::by_queue ? 0 : lease.order_key;
}

std::uint32_t PopRound::attempt() const { return is_ordered() ? crc32(request.attempt_id) : 0; }

}  // namespace keel::broker
