#include "broker/log/passages.hpp"

#include <algorithm>

#include "broker/log/leases.hpp"

namespace keel::broker {
namespace {

/// For each group and topic. Older ones are forgotten.
constexpr std::uint32_t max_past_filters = 32;
constexpr int max_skipped_runs = 16;

}  // namespace

bool is_reading_recorded(const State& state, GroupQueue reader, QueueOffset first,
                         std::span<const FilterExpression> filters) {
  const OffsetHistory* history = state.histories.find(reader);
  if (history == nullptr || history->ranges.empty()) return false;
  const auto& [from, passage] = history->ranges.back();
  if (from > first || passage.reason != Passage::Reason::read) return false;
  if (passage.filters == 0) return filters.empty();
  const auto* recorded = state.past_filters.find(FiltersKey{topic_reader(reader), passage.filters});
  return recorded != nullptr && std::ranges::equal(*recorded, filters);
}

bool was_in_force(const State& state, const LeasedMessage& message,
                  const FilterExpression& filter) {
  const OffsetHistory* history = state.histories.find(message.reader);
  const std::uint32_t number = history == nullptr ? 0 : history->at(message.offset).filters;
  const auto* recorded = state.past_filters.find(FiltersKey{topic_reader(message.reader), number});
  return recorded == nullptr || std::ranges::count(*recorded, filter) > 0;
}

Passage stage_filters(Writer& writer, GroupQueue reader,
                      std::span<const FilterExpression> filters) {
  if (filters.empty()) return {Passage::Reason::read};
  const auto& table = writer.state().past_filters;
  const GroupQueue owner = topic_reader(reader);
  std::uint32_t number = 1;
  for (const auto& [key, recorded] : table.between({owner}, {owner.next()})) {
    if (std::ranges::equal(recorded, filters)) return {Passage::Reason::read, key.number};
    number = key.number + 1;
  }
  if (number > max_past_filters) writer.erase(table, {owner, number - max_past_filters});
  writer.put(table, {owner, number}, {filters.begin(), filters.end()});
  return {Passage::Reason::read, number};
}

void stage_reading(Writer& writer, GroupQueue reader, const ReadRange& range, Passage passage) {
  const State& state = writer.state();
  OffsetHistory history = state.histories.get(reader);
  if (history.ranges.empty() &&
      !state.subscriptions.get(topic_reader(reader)).has_inherited_offsets) {
    history.assign(0, range.first, {Passage::Reason::before_start});
  }
  history.assign(
      range.skipped_from, range.first,
      {range.may_have_read_skipped ? Passage::Reason::unrecorded : Passage::Reason::skipped});
  history.assign(range.first, range.end, passage);
  for (const auto [first, end] : range.judged_again) history.assign(first, end, passage);
  writer.put(state.histories, reader, history);
}

void stage_skip(Writer& writer, GroupQueue reader, QueueOffset target) {
  const State& state = writer.state();
  OffsetHistory history = state.histories.get(reader);
  const QueueOffset next = state.next_offset(reader).value_or(0);
  int runs_left = max_skipped_runs;
  for (const auto& [first, run] : leases_of(state, reader)) {
    if (first.offset >= target || find_lease(state, first) == nullptr) break;
    if (runs_left-- == 0) {
      // Acknowledged and unacknowledged messages alternate too often to be told apart.
      history.assign(first.offset, std::min(next, target), {Passage::Reason::unrecorded});
      break;
    }
    history.assign(first.offset, std::min(first.offset + run.count, target),
                   {Passage::Reason::skipped});
  }
  history.assign(next, target, {Passage::Reason::skipped});
  if (!history.ranges.empty()) writer.put(state.histories, reader, history);
}

}  // namespace keel::broker
