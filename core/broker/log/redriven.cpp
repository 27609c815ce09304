#include "broker/log/redriven.hpp"

#include <algorithm>
#include <iterator>
#include <vector>

#include "broker/log/broker_log.hpp"

namespace keel::broker {
namespace {

/// The row whose range holds the offset or ends at it, or else the first row after it.
auto range_reaching(const auto& table, GroupQueue reader, QueueOffset offset) {
  const auto after = table.from({reader, offset + 1});
  if (after == table.begin()) return after;
  const auto& [first, end] = *std::prev(after);
  return first.reader == reader && end >= offset ? std::prev(after) : after;
}

/// The range that holds the offset or ends at it, or else an empty one at the offset.
QueueBounds range_at(const auto& table, GroupQueue reader, QueueOffset offset) {
  const auto row = range_reaching(table, reader, offset);
  if (row == table.end() || row->first > LeasedMessage{reader, offset}) return {offset, offset};
  return {row->first.offset, row->second};
}

/// Adds the offsets to the table, and erases the ranges that retention has passed. It gives the
/// range that then holds the first offset.
QueueBounds stage_ranges(Writer& writer, const auto& table, GroupQueue reader,
                         std::span<const QueueOffset> offsets, QueueOffset start) {
  for (int left = rows_per_step;
       const auto& [first, end] : table.between({reader, 0}, {reader, start})) {
    if (left-- == 0 || end >= start) break;
    writer.erase(table, first);
  }

  // Each of the offsets is a new range, which is joined with those that it touches.
  std::vector<QueueBounds> ranges;
  const auto touching = [&](QueueOffset offset) {
    const QueueBounds range = range_at(table, reader, offset);
    if (range.start < range.end) writer.erase(table, {reader, range.start});
    return range;
  };
  for (const QueueOffset offset : offsets) {
    const QueueOffset first = touching(offset).start;
    if (ranges.empty() || ranges.back().end < first) ranges.push_back({first, offset});
    ranges.back().end = touching(offset + 1).end;
  }
  for (const auto& [first, end] : ranges) writer.put(table, {reader, first}, end);
  return ranges.front();
}

}  // namespace

QueueOffset first_not_redriven(const State& state, GroupQueue reader, QueueOffset from) {
  from = std::min(std::max(from, state.offsets.get(reader)), max_offset);
  return range_at(state.redriven, reader, from).end;
}

QueueOffset end_of_not_redriven(const State& state, GroupQueue reader, QueueOffset end) {
  end = range_at(state.redriven, reader, end).start;
  return end > state.offsets.get(reader) ? end : 0;
}

std::int64_t count_not_redriven(const State& state, GroupQueue reader, QueueBounds range) {
  const QueueOffset from = first_not_redriven(state, reader, range.start);
  if (from >= range.end) return 0;
  std::int64_t count = range.end - from;
  for (const auto& [first, end] : state.redriven.between({reader, from}, {reader, range.end})) {
    count -= std::min(end, range.end) - first.offset;
  }
  return count;
}

bool is_discarded(const State& state, GroupQueue reader, QueueOffset offset) {
  return range_at(state.discarded, reader, offset).end > offset;
}

void stage_redriven(Writer& writer, GroupQueue reader, std::span<const QueueOffset> offsets,
                    QueueOffset start) {
  if (offsets.empty()) return;
  const State& state = writer.state();
  const QueueBounds lowest = stage_ranges(writer, state.redriven, reader, offsets, start);

  // RocketMQ's tools see only the offset, so it follows as far as there is no gap.
  const QueueOffset mark = std::max(state.offsets.get(reader), start);
  if (lowest.start <= mark && mark < lowest.end) writer.put(state.offsets, reader, lowest.end);
}

void stage_discarded(Writer& writer, GroupQueue reader, std::span<const QueueOffset> offsets,
                     QueueOffset start) {
  if (offsets.empty()) return;
  stage_redriven(writer, reader, offsets, start);
  stage_ranges(writer, writer.state().discarded, reader, offsets, start);
}

}  // namespace keel::broker
