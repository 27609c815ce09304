// Finds the archived objects that may hold a topic's messages. They never overlap.
#pragma once

#include <ranges>

#include "broker/state/state.hpp"

namespace keel::broker {

struct ObjectRow {
  ObjectKey key;
  ArchivedObject object;
};

inline bool is_archived(const State& state, TopicId topic) {
  return state.archived_topics.find(topic) != nullptr;
}

/// The topic's rows that start at or after `from` and before `to`, as a range for each period.
inline auto objects_between(const State& state, TopicId topic, Position from, Position to) {
  std::vector<decltype(state.archived_objects.between({}, {}))> ranges;
  const ArchivedTopic* archived = state.archived_topics.find(topic);
  for (std::size_t i = 0; archived != nullptr && i < archived->spans.size(); ++i) {
    const auto& spans = archived->spans;
    const Position first = std::max(from, spans[i].start);
    const Position end = i + 1 < spans.size() ? std::min(to, spans[i + 1].start) : to;
    if (first >= end) continue;
    const auto rows =
        state.archived_objects.between({spans[i].period, first}, {spans[i].period, end});
    if (!rows.empty()) ranges.push_back(rows);
  }
  return ranges;
}

inline std::optional<ObjectRow> first_object_from(const State& state, TopicId topic,
                                                  Position from) {
  const auto ranges = objects_between(state, topic, from, end_of_log);
  if (ranges.empty()) return std::nullopt;
  return ObjectRow{ranges.front().begin()->first, ranges.front().begin()->second};
}

inline std::optional<ObjectRow> last_object_before(const State& state, TopicId topic,
                                                   Position before) {
  const auto ranges = objects_between(state, topic, 0, before);
  if (ranges.empty()) return std::nullopt;
  const auto row = std::prev(ranges.back().end());
  return ObjectRow{row->first, row->second};
}

/// Calls `visit` with the rows of each period.
void for_each_period(const State& state, const auto& visit) {
  const auto& objects = state.archived_objects;
  for (auto first = objects.begin(); first != objects.end();) {
    const TimeMs period = first->first.period;
    const auto rows = objects.between({period, 0}, {period, end_of_log});
    visit(period, rows);
    first = rows.end();
  }
}

}  // namespace keel::broker
