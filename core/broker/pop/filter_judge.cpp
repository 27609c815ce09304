#include "broker/pop/filter_judge.hpp"

#include <limits>

namespace keel::broker {

Judgement FilterJudge::by_own(GroupQueue reader, QueueOffset from, QueueOffset end,
                              std::int32_t wanted) {
  if (!own) return {.end = end, .selects_all = true};
  if (bytes_left == 0) return {.is_halted = true};

  Judgement judgement;
  ReadBudget budget = ReadBudget::for_reply(wanted, std::numeric_limits<std::size_t>::max());
  budget.examined_bytes = bytes_left;
  const ScanRequest request{reader, from, own, may_defer, static_cast<std::size_t>(end - from)};
  const Result<ScanResult> scanned = scanner.scan(request, budget, [&](const Message& message) {
    const bool fits = budget.take(message);
    if (fits) judgement.selected.push_back(message.offset);
    return fits;
  });
  bytes_left = budget.examined_bytes;
  if (!scanned) return {.is_halted = true, .fault = scanned.error()};
  if (scanned->next == from) return {.is_halted = true, .deferred = scanned->deferred};
  judgement.end = std::min(scanned->next, end);
  if (scanned->deferred) judgement.selected.clear();
  return judgement;
}

void FilterJudge::add_others(QueueKey queue, QueueOffset from, QueueOffset end,
                             Judgements& all) const {
  QueueRead stretch{.queue = queue, .from = from};
  stretch.max_scanned = static_cast<std::size_t>(end - from);
  stretch.only_from_memory = true;
  auto expression = in_use.expressions.begin();
  for (int slot = 0; slot < max_pop_filters; ++slot) {
    if (in_use.serials.at(slot) == 0) continue;
    if (slot != in_use.own_slot) all.by_slot.at(slot) = by_other(*expression, stretch);
    ++expression;
  }
}

Judgement FilterJudge::by_other(const FilterExpression& expression,
                                const QueueRead& stretch) const {
  const QueueOffset end = stretch.from + static_cast<QueueOffset>(stretch.max_scanned);
  const Result<SharedFilter> found = filters.find(expression);
  if (!found) return {};
  if (*found == nullptr) return {.end = end, .selects_all = true};
  CompiledFilter& filter = **found;
  if (!filter.may_run_inline() || !filter.is_compiled() || !filter.status()) return {};
  CompiledFilter::Matcher matcher{filter, messages.group_name(in_use.reader.group),
                                  std::try_to_lock};
  if (!matcher.is_usable()) return {};

  QueueRead read = stretch;
  read.tag_hashes = filter.tag_hashes();
  TimeSlice slice{inline_filter_time};
  ReadBudget budget{.messages = 1};
  Judgement judgement;
  const auto note = [&](const Message& message) {
    judgement.selected.push_back(message.offset);
    return true;
  };
  judgement.end = read_matching(messages, read, &matcher, &slice, budget, note).next;
  return judgement;
}

}  // namespace keel::broker
