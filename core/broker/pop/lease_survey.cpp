#include "broker/pop/lease_survey.hpp"

#include <algorithm>

#include "broker/log/leases.hpp"
#include "broker/state/purges.hpp"

namespace keel::broker {
namespace {

/// An ordered pop must see all of its queue's runs, so a queue with more gives no new messages.
constexpr int max_ordered_runs = 8'192;
constexpr std::size_t max_listed_leases = 2'048;

/// Returns false if the list became full before the run's end.
bool list_run(const LeasedMessage& first, const LeaseRun& run, std::size_t max_size,
              std::vector<LeasedOffset>& list) {
  for (QueueOffset offset = first.offset; offset < first.offset + run.count; ++offset) {
    if (list.size() >= max_size) return false;
    list.push_back({offset, run.lease});
  }
  return true;
}

LeaseRows first_runs(const State& state, GroupQueue reader) {
  LeaseRows runs = leases_of(state, reader);
  auto last = runs.first;
  for (int left = max_ordered_runs; left > 0 && last != runs.last; --left) ++last;
  return {runs.first, last};
}

bool is_for_others(Standing standing) {
  return standing == Standing::kept || standing == Standing::foreign;
}

void survey_unordered(const State& state, const LeaseSurvey::Query& query, LeaseSurvey& survey) {
  std::size_t max_size = query.wanted_messages;
  auto row = state.leases.end();
  for (const auto& [end, nothing] : lease_ends_of(state, query.reader)) {
    if (end.visible_at > query.now) {
      survey.alarm = end.visible_at;
      break;
    }
    const LeasedMessage first{query.reader, end.offset};
    // Kept messages come in the order of their offsets, which spares most of the look-ups.
    if (row == state.leases.end() || ++row == state.leases.end() || row->first != first) {
      row = state.leases.from(first);
    }
    const LeaseRun run =
        row != state.leases.end() && row->first == first ? row->second : LeaseRun{};
    const Standing standing = query.standing(run.lease);
    if (is_for_others(standing)) {
      survey.kept += run.count;
      if (survey.kept >= 2 * LeaseSurvey::max_kept) break;
      continue;
    }
    // Only the messages that are sure to be delivered count towards a full reply.
    const QueueOffset expired = std::clamp<QueueOffset>(query.start - first.offset, 0, run.count);
    max_size = std::min(max_size + (standing == Standing::selected ? expired : run.count),
                        max_listed_leases);
    survey.has_more_due = !list_run(first, run, max_size, survey.due);
    if (survey.has_more_due) break;
  }
  std::ranges::sort(survey.due, {}, &LeasedOffset::offset);
}

void survey_ordered(const State& state, const LeaseSurvey::Query& query, LeaseSurvey& survey) {
  const LeaseRows runs = first_runs(state, query.reader);
  const QueueOffset first_kept = purged_to(state, query.reader.queue);
  for (const auto& [first, run] : runs) {
    // A purged message holds up no other. Its lease is listed as due, which ends it.
    if (first.offset + run.count <= first_kept) continue;
    const Standing standing = query.standing(run.lease);
    if (run.lease.visible_at <= query.now) {
      if (is_for_others(standing)) {
        survey.kept += run.count;
      } else if (run.lease.deliveries == 0 && !run.lease.is_acknowledged()) {
        survey.passed_over += run.count;
      }
    } else if (standing != Standing::foreign) {
      survey.blocked.insert(LeaseSurvey::key_in(query.order, run.lease.order_key));
      survey.alarm = std::min(survey.alarm, run.lease.visible_at);
    }
  }
  for (const auto& [first, run] : runs) {
    const OrderKey key = LeaseSurvey::key_in(query.order, run.lease.order_key);
    if (survey.blocked.contains(key) || survey.kept_keys.contains(key)) continue;
    const Standing standing = query.standing(run.lease);
    if (standing == Standing::kept) survey.kept_keys.insert(key);
    if (is_for_others(standing)) continue;
    survey.has_more_due = !list_run(first, run, max_listed_leases, survey.due);
    if (survey.has_more_due) break;
  }
  // A new message must not overtake a lease that was not seen.
  if (survey.has_more_due || runs.last != leases_of(state, query.reader).last) survey.new_below = 0;
}

}  // namespace

LeaseSurvey LeaseSurvey::take(const State& state, const Query& query) {
  LeaseSurvey survey;
  if (const QueueOffset* cursor = state.offsets.find(query.reader)) survey.cursor = *cursor;
  survey.has_reset_row = state.resets.find(query.reader) != nullptr;
  survey.is_being_swept = state.cancelled_leases.find(query.reader) != nullptr;
  survey.has_leases = !leases_of(state, query.reader).empty();
  if (!survey.has_leases || survey.is_being_swept || query.wanted_messages <= 0) return survey;

  for (const auto& [first, run] : leases_of(state, query.reader, survey.cursor.value_or(0))) {
    if (list_run(first, run, max_listed_leases, survey.ahead)) continue;
    survey.new_below = survey.ahead.back().offset + 1;
    break;
  }
  query.order == Order::none ? survey_unordered(state, query, survey)
                             : survey_ordered(state, query, survey);
  return survey;
}

std::vector<LeasedOffset> LeaseSurvey::held_by(const State& state, GroupQueue reader,
                                               std::uint32_t attempt, TimeMs now) {
  std::vector<LeasedOffset> held;
  if (state.cancelled_leases.find(reader) != nullptr) return held;
  for (const auto& [first, run] : first_runs(state, reader)) {
    if (run.lease.attempt != attempt || run.lease.visible_at <= now) continue;
    if (!list_run(first, run, max_listed_leases, held)) break;
  }
  return held;
}

}  // namespace keel::broker
