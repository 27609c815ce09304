#include "broker/consume/pop_round.hpp"

#include <algorithm>

#include "broker/consume/leases.hpp"
#include "broker/numbers.hpp"

namespace keel::broker {

void PopRound::serve(QueueKey queue) {
  const GroupQueue reader{group.id, queue};
  const QueueBounds bounds = messages.bounds(queue);
  QueueOffset next = cursor(reader, bounds);

  if (!budget.is_spent()) {
    // Retries go first. They cannot starve the rest, because each message has only so many.
    Due due = request.ordered ? due_in_order(reader) : due_unordered(reader);
    for (const QueueOffset offset : due.offsets) {
      if (!budget.is_spent() && redeliver({reader, offset})) continue;
      due.blocks_new = request.ordered;
      if (request.ordered) break;
    }
    if (!due.blocks_new && !budget.is_spent() && next < bounds.end)
      next = deliver_new(reader, next);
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
    return std::clamp(*next, bounds.start, bounds.end);
  }
  if (request.from_first && group.config.start == GroupStart::as_rocketmq) return bounds.start;
  return start_rule.choose(group.config.start, reader.queue)
      .value_or(std::max(bounds.start, bounds.end - 1));
}

PopRound::Due PopRound::due_unordered(GroupQueue reader) {
  Due due;
  for (const auto& [end, listed] : lease_ends_of(writer.state(), reader)) {
    if (end.visible_at > writer.now()) {
      alarm = std::min(alarm, end.visible_at);
      break;
    }
    if (std::ssize(due.offsets) == budget.messages) {
      left_some = true;
      break;
    }
    due.offsets.push_back(end.offset);
  }
  std::ranges::sort(due.offsets);
  return due;
}

PopRound::Due PopRound::due_in_order(GroupQueue reader) {
  Due due;
  TimeMs blocked_until = 0;
  for (const auto& [leased, lease] : leases_of(writer.state(), reader)) {
    if (attempt() == 0 || lease.attempt != attempt()) {
      blocked_until = std::max(blocked_until, lease.visible_at);
    }
    due.offsets.push_back(leased.offset);
  }
  if (blocked_until > writer.now()) {
    alarm = std::min(alarm, blocked_until);
    return {.blocks_new = true};
  }
  return due;
}

/// False if the message is still out.
bool PopRound::redeliver(const LeasedMessage& leased) {
  const Lease lease = writer.state().leases.get(leased);
  // Only an attempt whose reply was lost gets a message early, and that is no new delivery.
  const bool is_repeat = lease.visible_at > writer.now();
  Status outcome;
  bool has_room = true;
  const Status read = messages.read_one(leased.reader.queue, leased.offset, [&](Message message) {
    if (!is_repeat && lease.deliveries > group.config.max_retries) {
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

QueueOffset PopRound::deliver_new(GroupQueue reader, QueueOffset from) {
  const Result<QueueOffset> next =
      scan(messages, reader.queue, from, selector, budget, [&](const Message& message) {
        // There is a lease only if a commit has moved the cursor back over it.
        const LeasedMessage leased{reader, message.offset};
        if (writer.state().leases.find(leased) == nullptr) deliver(reader, message, 1);
      });
  if (!next) {
    fault = next.error();
    return from;
  }
  if (*next < messages.bounds(reader.queue).end) left_some = true;
  return *next;
}

void PopRound::deliver(GroupQueue reader, Message message, std::int32_t deliveries) {
  // A lease lasts at least a millisecond, so the next one is taken later and cannot pass for it.
  start_lease(writer, {reader, message.offset},
              {.taken_at = writer.now(),
               .visible_at = writer.now() + std::max<std::int64_t>(request.invisible_ms, 1),
               .deliveries = deliveries,
               .attempt = attempt()});
  message.reconsume_times = add_attempts(message.reconsume_times, deliveries - 1);
  sink(message);
  ++delivered;
}

std::uint32_t PopRound::attempt() const { return request.ordered ? crc32(request.attempt_id) : 0; }

}  // namespace keel::broker
