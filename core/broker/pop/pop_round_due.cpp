// The part of a pop that deals with the leases that have run out.

#include <algorithm>

#include "broker/deferred/retries.hpp"
#include "broker/pop/pop_round.hpp"
#include "broker/state/attempts.hpp"

namespace keel::broker {

void PopRound::serve_due(GroupQueue reader, LeaseSurvey& survey) {
  Judgement judgement;
  // When the first message of a key ends here, the acknowledged ones behind it end too.
  absl::btree_set<OrderKey> restarted;
  absl::btree_set<QueueOffset> next_to_end;
  for (std::span due{survey.due}; !due.empty() && !budget.is_spent(); due = due.subspan(1)) {
    const auto& [offset, lease] = due.front();
    const OrderKey key = LeaseSurvey::key_in(request.order, lease.order_key);
    if (survey.blocked.contains(key)) continue;
    const bool was_deferred = deferred.has_value();
    const Outcome outcome = lease.is_acknowledged() && next_to_end.contains(offset)
                                ? end_lease(reader, due.front())
                                : settle(reader, due, judgement);
    if (is_ordered() && outcome == Outcome::delivered) restarted.insert(key);
    if (is_ordered() && outcome == Outcome::waits) survey.blocked.insert(key);
    if (outcome == Outcome::ended && lease.links.after != 0 && !restarted.contains(key)) {
      next_to_end.insert(offset + lease.links.after);
    }
    if ((!was_deferred && deferred) || judgement.is_halted) {
      // The rest are likely to wait for the same thing, and a new message must not overtake them.
      survey.new_below = 0;
      return;
    }
  }
}

PopRound::Outcome PopRound::settle(GroupQueue reader, std::span<const LeasedOffset> due,
                                   Judgement& judgement) {
  const LeasedOffset& leased = due.front();
  Lease judged = leased.lease;
  if (filters.standing(judged.verdicts, origin(reader)) == Standing::unjudged) {
    if (leased.offset >= judgement.end) judgement = judge_due(reader, due);
    judged.verdicts = filters.current(judged.verdicts);
    judgement.add_to(judged.verdicts, filters.own_slot, leased.offset);
  }

  switch (filters.standing(judged.verdicts, origin(reader))) {
    case Standing::selected:
      if (!fits_reply(LeaseSurvey::key_in(request.order, judged.order_key))) return Outcome::waits;
      return redeliver(reader, leased);
    case Standing::kept:
      plan.seen.push_back({{reader, leased.offset}, leased.lease});
      plan.changes.push_back({{reader, leased.offset}, judged});
      return Outcome::waits;
    case Standing::unwanted:
      // A message that a member has taken and failed is not dropped without a trace.
      if (judged.deliveries > 0 || (is_retry(reader) && !judged.is_acknowledged())) {
        return redeliver(reader, leased, /*is_wanted=*/false);
      }
      if (!judged.is_acknowledged()) plan.filtered_out.push_back({reader, leased.offset});
      return end_lease(reader, leased);
    default:
      return Outcome::waits;
  }
}

/// One scan covers the due messages that lie close together, since it may cost a hop to a plugin's
/// thread.
Judgement PopRound::judge_due(GroupQueue reader, std::span<const LeasedOffset> due) {
  constexpr QueueOffset widest_gap = 32;
  const QueueOffset from = due.front().offset;
  // `redeliver` ends the lease of a message that retention has removed.
  const QueueOffset start = messages.bounds(reader.queue).start;
  if (from < start) return {.end = start, .selects_all = true};

  QueueOffset end = from;
  for (const LeasedOffset& leased : due) {
    if (leased.offset - end > widest_gap) break;
    end = leased.offset + 1;
  }
  Judgement judgement = judge.by_own(reader, from, end, std::max(budget.messages, 32));
  if (judgement.is_halted) note_halt(judgement);
  return judgement;
}

PopRound::Outcome PopRound::end_lease(GroupQueue reader, const LeasedOffset& leased) {
  plan.seen.push_back({{reader, leased.offset}, leased.lease});
  plan.changes.push_back({{reader, leased.offset}});
  return Outcome::ended;
}

std::int32_t PopRound::max_retries() const {
  // The default limit would show such a client the very count at which it gives up.
  const bool is_at_limit = group.config.max_retries == retries_when_client_gives_up;
  return group.config.max_retries - (request.client_gives_up && is_at_limit ? 1 : 0);
}

PopRound::Outcome PopRound::redeliver(GroupQueue reader, const LeasedOffset& leased,
                                      bool is_wanted) {
  const Lease& lease = leased.lease;
  // Only an attempt whose reply was lost gets a message early, and that is no new delivery.
  const bool is_repeat = lease.visible_at > now;
  const bool is_dead = !is_repeat && (!is_wanted || lease.deliveries > max_retries());
  bool is_delivered = false;
  const auto take = [&](Message message) {
    if (is_retry(reader) && origin_of(message) != request.queue.topic) return false;
    // A dead letter that a full disk refuses would fail the whole pop, so it is retried instead.
    if (is_dead && log.has_room_for(dead_letter_bytes + message.body.size())) {
      message.reconsume_times = add_attempts(message.reconsume_times, lease.deliveries);
      plan.dead_letters.push_back(Retries::encode_dead_letter(request.group, message));
      dead_letter_bytes += plan.dead_letters.back().size();
      return true;
    }
    is_delivered = is_wanted && budget.take(message);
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
    return Outcome::waits;
  }
  if (!is_delivered) return end_lease(reader, leased);
  plan.seen.push_back({{reader, leased.offset}, lease});
  return Outcome::delivered;
}

}  // namespace keel::broker
