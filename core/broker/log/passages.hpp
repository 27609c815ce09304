// Records how consumer groups get past messages, so that `explain` need not guess.
#pragma once

#include <span>
#include <vector>

#include "broker/log/writer.hpp"

namespace keel::broker {

/// Whether the record says that the group reads from `first` on with just these filters.
bool is_reading_recorded(const State& state, GroupQueue reader, QueueOffset first,
                         std::span<const FilterExpression> filters);

/// Whether the record says that this filter was in force when the group passed the message.
bool was_in_force(const State& state, const LeasedMessage& message, const FilterExpression& filter);

/// Gives the passage of messages that are read with these filters, and stores them if they are new.
/// Call it at most once for a group and topic between two flushes.
Passage stage_filters(Writer& writer, GroupQueue reader, std::span<const FilterExpression> filters);

/// A group reads from `first` up to `end`, after it has jumped there from `skipped_from`.
struct ReadRange {
  QueueOffset skipped_from = 0;
  QueueOffset first = 0;
  QueueOffset end = OffsetHistory::no_end;
  /// Earlier messages that had been kept, and that other filters have now settled.
  std::vector<QueueBounds> judged_again = {};
  /// Whether it may have had the messages that it jumps over, before a restart or a failover.
  bool may_have_read_skipped = false;
};

/// If the group has not read this queue before, the earlier messages came before its start.
void stage_reading(Writer& writer, GroupQueue reader, const ReadRange& range, Passage passage);

/// Records that the group jumps to `target`, past all that it has not finished before that.
void stage_skip(Writer& writer, GroupQueue reader, QueueOffset target);

}  // namespace keel::broker
