#include "broker/log/unfinished.hpp"

#include <algorithm>

#include "broker/log/leases.hpp"
#include "broker/log/redriven.hpp"
#include "broker/state/lite_index.hpp"
#include "broker/state/names.hpp"

namespace keel::broker {
namespace {

/// The offset from which the group has been given nothing.
std::optional<QueueOffset> first_unread(const State& state, GroupQueue reader) {
  const std::string* group = state.groups.index().find(reader.group);
  const std::string* topic = state.topics.index().find(topic_of(reader.queue));
  if (group == nullptr || topic == nullptr || *group == tools_group) return std::nullopt;
  // A lite group owes the parent's messages only through their lite topics.
  const LiteReading reading = lite_reading(state, reader.group, topic_of(reader.queue));
  if (is_lite_queue(reader.queue) != (reading != LiteReading::none)) return std::nullopt;
  if (reading != LiteReading::none) {
    const bool is_owed = reading == LiteReading::all
                             ? state.subscriptions.find(topic_reader(reader)) != nullptr
                             : state.offsets.find(reader) != nullptr;
    return is_owed ? std::optional{lite_position(state, reader)} : std::nullopt;
  }
  if (const std::optional<QueueOffset> next = state.next_offset(reader)) return next;
  if (group_of_topic(*topic) == *group) return 0;
  if (state.subscriptions.find(topic_reader(reader)) == nullptr) return std::nullopt;

  // It has subscribed and never committed, so its start rule says what it would be given.
  const GroupStart start = state.groups.find(*group)->config.start;
  const bool is_whole = state.expired_unread.get(reader).counted_to == 0;
  if (start == GroupStart::first || (start == GroupStart::as_rocketmq && is_whole)) return 0;
  return std::nullopt;
}

}  // namespace

std::optional<QueueOffset> first_unfinished(const State& state, GroupQueue reader,
                                            QueueOffset from) {
  const std::optional<QueueOffset> unread = first_unread(state, reader);
  if (!unread) return std::nullopt;
  QueueOffset lowest = first_not_redriven(state, reader, std::max(*unread, from));
  for_each_leased(state, reader, {from, *unread},
                  [&](QueueOffset first, QueueOffset /*end*/, const Lease& lease) {
                    if (lease.is_acknowledged()) return Visit::proceed;
                    lowest = first;
                    return Visit::stop;
                  });
  return lowest;
}

std::int64_t count_unfinished(const State& state, GroupQueue reader, QueueBounds range) {
  const std::optional<QueueOffset> unread = first_unread(state, reader);
  if (!unread || range.start >= range.end) return 0;
  const QueueOffset boundary = std::clamp(*unread, range.start, range.end);
  std::int64_t count = count_not_redriven(state, reader, {boundary, range.end});
  for_each_leased(state, reader, {range.start, boundary},
                  [&](QueueOffset first, QueueOffset end, const Lease& lease) {
                    if (!lease.is_acknowledged()) count += end - first;
                    return Visit::proceed;
                  });
  return count;
}

}  // namespace keel::broker
