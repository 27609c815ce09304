#include "broker/log/redriven.hpp"

#include <algorithm>
#include <iterator>
#include <vector>

#include "broker/log/broker_log.hpp"

namespace keel::broker {
namespace {

/// The row whose range holds the offset or ends at it, or else the first row after it.
auto range_reaching(const State& state, GroupQueue reader, QueueOffset offset) {
  const auto after = state.redriven.from({reader, offset + 1});
  if (after == state.redriven.begin()) return after;
  const auto& [first, end] = *std::prev(after);
  return first.reader == reader && end >= offset ? std::prev(after) : after;
}

}  // namespace

QueueOffset first_not_redriven(const State& state, GroupQueue reader, QueueOffset from) {
  from = std::min(std::max(from, state.offsets.get(reader)), max_offset);
  const auto row = range_reaching(state, reader, from);
  const bool holds_it = row != state.redriven.end() && row->first <= LeasedMessage{reader, from};
  return holds_it ? row->second : from;
}

void stage_redriven(Writer& writer, GroupQueue reader, std::span<const QueueOffset> offsets,
                    QueueOffset start) {
  if (offsets.empty()) return;
  const State& state = writer.state();
  for (int left = rows_per_step;
       const auto& [first, end] : state.redriven.between({reader, 0}, {reader, start})) {
    if (left-- == 0 || end >= start) break;
    writer.erase(state.redriven, first);
  }

  // Each of the offsets is a new range, which is joined with those that it touches.
  std::vector<std::pair<QueueOffset, QueueOffset>> ranges;
  const auto touching = [&](QueueOffset offset) {
    const auto row = range_reaching(state, reader, offset);
    if (row == state.redriven.end() || row->first > LeasedMessage{reader, offset}) {
      return std::pair{offset, offset};
    }
    writer.erase(state.redriven, row->first);
    return std::pair{row->first.offset, row->second};
  };
  for (const QueueOffset offset : offsets) {
    const QueueOffset first = touching(offset).first;
    if (ranges.empty() || ranges.back().second < first) ranges.emplace_back(first, offset);
    ranges.back().second = touching(offset + 1).second;
  }
  for (const auto& [first, end] : ranges) writer.put(state.redriven, {reader, first}, end);

  // RocketMQ's tools see only the offset, so it follows as far as there is no gap.
  const QueueOffset mark = std::max(state.offsets.get(reader), start);
  if (ranges.front().first <= mark && mark < ranges.front().second) {
    writer.put(state.offsets, reader, ranges.front().second);
  }
}

}  // namespace keel::broker
