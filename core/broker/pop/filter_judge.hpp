#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "broker/consume/scanner.hpp"
#include "broker/hosting/filters.hpp"
#include "broker/pop/filters_in_use.hpp"

namespace keel::broker {

/// What one filter makes of a stretch of a queue.
struct Judgement {
  /// It has seen the messages below this.
  QueueOffset end = 0;
  bool selects_all = false;
  std::vector<QueueOffset> selected = {};
  /// It saw no message at all, because of one of the next two or because the pop has done enough.
  bool is_halted = false;
  std::optional<WaitPoint> deferred = {};
  Status fault = {};

  /// Adds its verdict, if it has one, as that of the filter in `slot`.
  void add_to(Verdicts& verdicts, int slot, QueueOffset offset) const {
    if (offset >= end) return;
    const bool is_selected = selects_all || std::ranges::binary_search(selected, offset);
    (is_selected ? verdicts.selected : verdicts.refused) |= FiltersInUse::bit(slot);
  }
};

/// What all the filters in use make of a stretch of a queue, by slot.
struct Judgements {
  std::array<Judgement, max_pop_filters> by_slot = {};

  Verdicts verdicts_on(QueueOffset offset, std::uint32_t newest_filter) const {
    Verdicts verdicts{.newest_filter = newest_filter};
    for (int slot = 0; const Judgement& one : by_slot) one.add_to(verdicts, slot++, offset);
    return verdicts;
  }
};

/// Runs a consumer group's filters for one pop, without taking any message.
struct FilterJudge {
  const FiltersInUse& in_use;
  const SharedFilter& own;
  const Filters& filters;
  const MessageReader& messages;
  Scanner& scanner;
  bool may_defer;
  std::size_t bytes_left = ReadBudget{}.examined_bytes;

  /// Runs the pop's own filter, until it has selected `wanted` messages.
  Judgement by_own(GroupQueue reader, QueueOffset from, QueueOffset end, std::int32_t wanted);

  /// Adds the other filters' judgements. Nobody waits for another member's filter, so one that is
  /// slow or fails gives no verdict, and its own pops judge those messages later.
  void add_others(QueueKey queue, QueueOffset from, QueueOffset end, Judgements& all) const;

 private:
  Judgement by_other(const FilterExpression& expression, const QueueRead& stretch) const;
};

}  // namespace keel::broker
